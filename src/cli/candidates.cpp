#include "candidates.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ci_driver/app/known_tests.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/matrix/step.hpp"
#include "help.hpp"

namespace ci_driver::cli {
namespace {

/// Nobody reads a longer list, and zsh takes a second over 50,000 words.
constexpr std::size_t k_longest_list = 1000;

using Vocabularies = std::map<std::string, Vocabulary>;

/// What the finished words of a line say.
struct PartialCall {
  std::string command;
  Strings arguments;
  StringMap values;                ///< By option.
  std::string waiting_option;      ///< Set if the last word is an option that takes a value.
  bool is_past_separator = false;  ///< After `--`, the words are another program's.
};

bool takes_value(const Vocabularies& vocabularies, const std::string& command,
                 const std::string& word) {
  // `--color` may also stand alone.
  return word == "-C" || word == "--matrix" ||
         (!command.empty() && word != "--color" &&
          has(vocabularies.at(command).options_with_values, word));
}

PartialCall read_partial_call(const Strings& words, const Vocabularies& vocabularies) {
  PartialCall call;
  for (const std::string& word : words) {
    if (!call.waiting_option.empty()) {
      call.values[std::exchange(call.waiting_option, {})] = word;
    } else if (word == "--") {
      call.is_past_separator = true;
      break;
    } else if (takes_value(vocabularies, call.command, word)) {
      call.waiting_option = word;
    } else if (word.starts_with('-')) {
      call.values[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    } else if (!call.command.empty()) {
      call.arguments.push_back(word);
    } else if (vocabularies.contains(word)) {
      call.command = word;
    }
  }
  return call;
}

/// The checkout that the line points to. Its matrix is empty if it cannot be loaded.
app::Checkout checkout_of(const Session& session, const PartialCall& call) {
  const auto given = [&](const char* option) -> std::optional<std::string> {
    if (!call.values.contains(option)) {
      return std::nullopt;
    }
    // The shell has not expanded the line yet.
    const std::string& path = call.values.at(option);
    return path.starts_with("~/") ? value_or(session.env(), "HOME") + path.substr(1) : path;
  };
  const Session there({.directory = given("-C"), .matrix = given("--matrix")}, session.env());
  return {there.workspace(), there.matrix_or_empty(), there.matrix_file().in_workspace};
}

Strings cell_ids(const matrix::Matrix& matrix) {
  Strings ids;
  std::ranges::transform(matrix.cells, std::back_inserter(ids), &matrix::Cell::id);
  return ids;
}

Strings selector_names(const matrix::Matrix& matrix) {
  Strings names = place_names(matrix);
  for (const matrix::Cell& cell : matrix.cells) {
    add_unique(names, cell.job->name);
    add_unique(names, cell.id);
  }
  return names;
}

/// The names that `--stage` takes: of each stage, and of each part of a recipe that has several.
Strings stage_names(const matrix::Matrix& matrix, const Strings& selectors) {
  Strings names;
  for (const matrix::Cell& cell : matrix.cells) {
    if (!is_among(cell, selectors)) {
      continue;
    }
    expr::Context context = full_context(matrix, cell, matrix::for_any_change({}, {}));
    context.unknown.emplace_back("tier");
    for (const matrix::Step& step : steps_of(matrix, cell)) {
      if (step.applies(context)) {
        const Strings chain = step.names(context);
        add_unique(names, chain.front());
        add_unique(names, join(chain, " / "));
      }
    }
  }
  return names;
}

/// `NAME=VALUE` for each value that a parameter can have, and `NAME=` for free text.
Strings param_settings(const matrix::Matrix& matrix) {
  Strings settings;
  for (const matrix::Param& param : matrix.params) {
    for (const std::string& value : param.is_free_text() ? Strings{""} : param.choices()) {
      settings.push_back(param.name + "=" + value);
    }
  }
  return settings;
}

Strings values_of_option(const Session& session, const PartialCall& call,
                         const std::string& option) {
  if (option == "--event-name") {
    return words("merge_group pull_request push schedule workflow_dispatch");
  }
  if (option == "--color") {
    return words("always auto never");
  }
  if (option == "--select") {
    return selector_names(checkout_of(session, call).matrix);
  }
  if (option == "--schedule") {
    return schedule_names(checkout_of(session, call).matrix.schedules);
  }
  if (option == "--param") {
    return param_settings(checkout_of(session, call).matrix);
  }
  const bool wants_stage =
      option == "--stage" && (call.command == "run" || call.command == "shell");
  const bool wants_test = option == "--test" && (call.command == "run" || call.command == "why");
  if (!wants_stage && !wants_test) {
    return {};
  }
  const app::Checkout checkout = checkout_of(session, call);
  // A word such as `2>&1` is no selector, and must not hide every name.
  Strings selectors = call.arguments;
  std::erase_if(selectors,
                [&](const std::string& word) { return !is_known_selector(checkout.matrix, word); });
  return wants_test ? app::known_test_names(checkout, selectors)
                    : stage_names(checkout.matrix, selectors);
}

Strings arguments_of_history(const Session& session, const PartialCall& call) {
  if (has(call.arguments, "show")) {
    return {};
  }
  Strings names = call.arguments.empty() ? words("runs show tests metrics runners") : Strings();
  std::ranges::move(selector_names(checkout_of(session, call).matrix), std::back_inserter(names));
  return names;
}

Strings arguments_of_command(const Session& session, const PartialCall& call) {
  const std::string& command = call.command;
  if (command == "history") {
    return arguments_of_history(session, call);
  }
  if (command == "run" || command == "refine" || command == "areas" ||
      (command == "bisect" && !call.arguments.empty())) {
    return selector_names(checkout_of(session, call).matrix);
  }
  if (command == "why" || (command == "shell" && call.arguments.empty())) {
    return cell_ids(checkout_of(session, call).matrix);
  }
  if (command == "fetch") {
    return fetchable_names(checkout_of(session, call).matrix);
  }
  const StringMap fixed{{"store", "list verify gc forget"}, {"completion", "bash fish zsh"}};
  return words(value_or(fixed, command));
}

Strings words_at_cursor(const Session& session, const TypedLine& line) {
  const Vocabularies vocabularies = commands_and_options();
  const PartialCall call = read_partial_call(line.words, vocabularies);
  if (call.is_past_separator) {
    return {};
  }
  if (!call.waiting_option.empty()) {
    return values_of_option(session, call, call.waiting_option);
  }
  if (call.command.empty()) {
    Strings commands;
    std::ranges::transform(vocabularies, std::back_inserter(commands),
                           [](const auto& entry) { return entry.first; });
    return commands;
  }
  if (!line.partial.starts_with('-')) {
    return arguments_of_command(session, call);
  }
  const std::size_t equals = line.partial.find('=');
  if (equals == std::string::npos) {
    return vocabularies.at(call.command).options;
  }
  Strings values = values_of_option(session, call, line.partial.substr(0, equals));
  for (std::string& value : values) {
    value.insert(0, line.partial, 0, equals + 1);
  }
  return values;
}

/// Shortens names to the modules, classes or folders in which they first differ, as a shell lists a
/// folder in place of its files. A name that is alone in its group stays whole.
Strings fold_into_groups(const Strings& names) {
  constexpr std::string_view separators = ":./[";
  const auto [first, last] = std::ranges::minmax(names);
  const auto common =
      static_cast<std::size_t>(std::ranges::mismatch(first, last).in1 - first.begin());
  std::map<std::string_view, std::string_view> shown;  // By group.
  for (const std::string_view name : names) {
    const std::string_view group =
        name.substr(0, name.find_first_not_of(separators, name.find_first_of(separators, common)));
    if (const auto [entry, is_new] = shown.try_emplace(group, name); !is_new) {
      entry->second = group;
    }
  }
  Strings folded;
  std::ranges::transform(shown, std::back_inserter(folded),
                         [](const auto& entry) { return std::string(entry.second); });
  return folded;
}

}  // namespace

Strings candidates_for(const Session& session, const TypedLine& line) {
  Strings candidates = words_at_cursor(session, line);
  // A control character would split a name in two, or act on the terminal that lists it.
  std::erase_if(candidates, [&](const std::string& candidate) {
    return !candidate.starts_with(line.partial) || printable(candidate) != candidate;
  });
  return candidates.size() > k_longest_list ? fold_into_groups(candidates) : candidates;
}

}  // namespace ci_driver::cli
