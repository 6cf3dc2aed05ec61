#include <unistd.h>

#include "ci_driver/app/areas.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

std::string range_of(const Session& session, const ReplayOptions& options) {
  if (!options.range) {
    std::string range = app::range_to_replay(session.workspace(), std::nullopt);
    if (range.empty()) {
      throw UserError("this repository has no commit to replay");
    }
    return range;
  }
  if (const std::string& range = *options.range; range != "HEAD" && !contains(range, "..")) {
    log::info("replaying {0} and all commits before it; for those after it, write {0}..",
              printable(range));
  }
  return *options.range;
}

}  // namespace

int execute(const Session& session, const ReplayOptions& options) {
  const MatrixFile file = session.matrix_file();
  const matrix::Matrix matrix = open_project(session, {}).matrix;
  plan::Replay replay(matrix, file.shown, file.in_workspace);
  facts::complete_input_sets(matrix, session.workspace(), replay.input_sets());
  std::optional<matrix::Matrix> other_matrix;
  std::optional<plan::Replay> other;
  if (options.against) {
    other_matrix = session.load_matrix(session.matrix_file(*options.against));
    // It is a candidate for the first one's place, so the same edits would have touched it, and its
    // cells would open the same files.
    other_matrix->trigger = matrix.trigger;
    other_matrix->learnt = matrix.learnt;
    other_matrix->is_learnt_unknown = matrix.is_learnt_unknown;
    other.emplace(*other_matrix, *options.against, file.in_workspace);
    facts::complete_input_sets(*other_matrix, session.workspace(), other->input_sets());
  }

  ProgressBar progress("commits", session.shows_progress());
  facts::for_each_commit(session.workspace(), range_of(session, options),
                         [&](const plan::PastCommit& commit, std::size_t total) {
                           replay.add(commit);
                           if (other) {
                             other->add(commit);
                           }
                           progress.show(replay.rows().size(), total);
                         });
  progress.clear();

  for (const std::string& warning : replay.warnings()) {
    log::warning("{}", printable(warning));
  }
  const plan::Replay* against = other ? &*other : nullptr;
  session.print(session.options().json
                    ? to_json(replay, against)
                    : render_table(replay, against, session.painter(STDOUT_FILENO)));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
