#include "clean_copy.hpp"

#include <chrono>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::app {
namespace {

/// Git reads every file that is not older than its index, and some file systems round times to 2 s.
constexpr std::chrono::seconds k_age_of_files(5);

}  // namespace

void CleanCopy::renew() {
  m_checkout.clear();
  copy_repository(m_checkout.original_root(), m_checkout.root());
  fs::create_directories(workspace());
  // A first matrix is not tracked yet.
  if (const auto& file = m_project.matrix_file; file && !fs::exists(workspace() / *file)) {
    fs::create_directories((workspace() / *file).parent_path());
    fs::copy_file(m_project.workspace / *file, workspace() / *file);
  }
}

/// The copy has a repository of its own, for stages that call git. It borrows the objects.
void CleanCopy::copy_repository(const fs::path& from, const fs::path& to) const {
  m_checkout.clone(from, to);
  for (const std::string& entry :
       words(m_checkout.output_of_git(from, {"ls-files", "-z", "-t"}), std::string_view("\0", 1))) {
    throw_if_interrupted();
    const std::string path = entry.substr(2);
    const fs::file_status status = fs::symlink_status(from / path);
    if (!fs::exists(status) && entry.starts_with('S')) {
      throw UserError("this sparse checkout lacks {}, so no job could be seen to open it",
                      printable(path));
    }
    if (!fs::exists(status) || fs::exists(fs::symlink_status(to / path))) {
      continue;  // It is deleted, or listed once for each side of a conflict.
    }
    fs::create_directories((to / path).parent_path());
    if (fs::is_symlink(status)) {
      fs::copy_symlink(from / path, to / path);
    } else if (!fs::is_directory(status)) {
      fs::copy_file(from / path, to / path);
      fs::last_write_time(to / path, fs::last_write_time(to / path) - k_age_of_files);
    } else if (fs::exists(from / path / ".git")) {
      copy_repository(from / path, to / path);
    } else {
      fs::create_directory(to / path);
    }
  }
  if (git::Repository::open(to).value().commit("HEAD")) {
    m_checkout.git(to, {"read-tree", "HEAD"});
  }
  m_checkout.git(to, {"add", "--all", "--force"});
}

}  // namespace ci_driver::app
