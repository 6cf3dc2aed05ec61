#include "commit_files.hpp"

#include "ci_driver/matrix/commit_file.hpp"

namespace ci_driver::run {

matrix::Step with_plain_commit_files(const matrix::Step& step, const CellSetup& setup) {
  return step.with_commit_files([&step, &setup](const std::string& name) -> std::string {
    const fs::path file = setup.settings.workspace / step.invocation(setup.context).dir / name;
    if (!fs::is_regular_file(file)) {
      return name;  // This stage may be the one that writes it.
    }
    const std::string commit =
        matrix::pinned_commit(read_input(file, "the commit file", 16 * k_mebibyte), name);
    const fs::path copy = setup.work / "commits" / commit;
    write_file(copy, commit + "\n", Durability::checked_by_digest);
    return copy;
  });
}

}  // namespace ci_driver::run
