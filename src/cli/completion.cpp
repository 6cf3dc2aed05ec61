#include "ci_driver/base/templates.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

/// What may stand as an argument of `command`, by the matrix that the line points to.
Strings arguments_for(const Session& session, const std::string& command, const Strings& line) {
  GlobalOptions options;
  for (std::size_t i = 1; i < line.size(); ++i) {
    options.directory = line[i - 1] == "-C" ? line[i] : options.directory;
    options.matrix = line[i - 1] == "--matrix" ? line[i] : options.matrix;
  }
  const matrix::Matrix matrix = Session(options, session.env()).matrix_or_empty();
  if (command == "fetch") {
    return matrix::fetchable_names(matrix);
  }
  if (command == "why") {
    Strings cells;
    std::ranges::transform(matrix.cells, std::back_inserter(cells), &matrix::Cell::id);
    return cells;
  }
  Strings names = place_names(matrix);
  for (const matrix::Cell& cell : matrix.cells) {
    add_unique(names, cell.job->name);
    add_unique(names, cell.id);
  }
  return names;
}

Strings candidates(const Session& session, const Strings& line, const std::string& partial) {
  const auto vocabulary = commands_and_options();
  const auto command = std::ranges::find_if(
      line, [&](const std::string& word) { return vocabulary.contains(word); });
  if (command == line.end()) {
    Strings names;
    std::ranges::transform(vocabulary, std::back_inserter(names),
                           [](const auto& entry) { return entry.first; });
    return names;
  }
  const Vocabulary& own = vocabulary.at(*command);
  if (has(own.options_with_values, line.back())) {
    return {};  // The shell then offers files.
  }
  if (partial.starts_with('-')) {
    return own.options;
  }
  const StringMap fixed{
      {"store", "list verify gc"}, {"completion", "bash fish zsh"}, {"history", "runs show"}};
  const bool lists_runs = *command == "history" && has(line, "runs");
  return has(Strings{"run", "fetch", "why"}, *command) || lists_runs
             ? arguments_for(session, *command, line)
             : words(value_or(fixed, *command));
}

}  // namespace

int execute(const Session& session, const CompletionOptions& options) {
  if (!options.line) {
    session.print(embedded_template("completion/" + options.shell));
    return exit_with(ExitCode::good);
  }
  Strings line = words(*options.line);
  std::string partial;
  if (!line.empty() && !options.line->ends_with(' ')) {
    partial = line.back();
    line.pop_back();
  }
  for (const std::string& candidate : candidates(session, line, partial)) {
    session.print(candidate.starts_with(partial) ? candidate + "\n" : "");
  }
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
