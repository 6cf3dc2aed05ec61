#include "ci_driver/generate/drift.hpp"

namespace ci_driver::generate {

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

}  // namespace ci_driver::generate
