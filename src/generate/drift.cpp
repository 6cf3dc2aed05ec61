#include "ci_driver/generate/drift.hpp"

#include "ci_driver/matrix/actions.hpp"

namespace ci_driver::generate {
namespace {

/// What follows the `@` of each action that a workflow uses, by repository.
std::multimap<std::string, std::string> pins_in(std::string_view workflow) {
  constexpr std::string_view key = "uses: ";
  std::multimap<std::string, std::string> pins;
  for (const std::string_view line : split(workflow, '\n')) {
    if (const std::size_t start = line.find(key);
        start != std::string_view::npos && has(line, '@')) {
      pins.emplace(matrix::action_repository(line.substr(start + key.size())),
                   line.substr(line.find('@') + 1));
    }
  }
  return pins;
}

}  // namespace

std::vector<Drift> find_drift(const std::vector<File>& wanted, const std::vector<File>& present,
                              const std::function<bool(const std::string&)>& is_gone) {
  Strings our_sources{*source_of(wanted.front())};
  if (const File* main = find_named(present, wanted.front().name)) {
    if (const auto source = source_of(*main); source && is_gone(*source)) {
      our_sources.push_back(*source);
    }
  }
  const auto is_ours = [&](const File& file) { return has(our_sources, source_of(file)); };

  std::vector<Drift> drifts;
  for (const File& file : wanted) {
    Drift& drift = drifts.emplace_back(Drift{Drift::Kind::missing, file.name, "", file.text});
    if (const File* there = find_named(present, file.name)) {
      drift.present = there->text;
      drift.kind = there->text == file.text ? Drift::Kind::current : Drift::Kind::changed;
      drift.kind = is_ours(*there) ? drift.kind : Drift::Kind::foreign;
    }
  }
  for (const File& file : present) {
    if (is_ours(file) && !find_named(wanted, file.name)) {
      drifts.push_back({Drift::Kind::obsolete, file.name, file.text, ""});
    }
  }
  return drifts;
}

Strings changed_pins(const std::vector<Drift>& drifts) {
  Strings lines;
  for (const Drift& drift : drifts) {
    const auto wanted = pins_in(drift.wanted);
    for (const auto& pin : pins_in(drift.kind == Drift::Kind::changed ? drift.present : "")) {
      if (wanted.contains(pin.first) && !has(wanted, pin)) {
        add_unique(lines, pin.first + ": " + pin.second);
      }
    }
  }
  return lines;
}

}  // namespace ci_driver::generate
