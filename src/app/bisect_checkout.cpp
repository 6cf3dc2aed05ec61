#include "bisect_checkout.hpp"

#include "ci_driver/base/state_folder.hpp"

namespace ci_driver::app {

BisectCheckout::BisectCheckout(const Project& project) : m_checkout(project, "bisect") {
  m_checkout.clear();
}

void BisectCheckout::switch_to(const std::string& commit) {
  check_out(m_checkout.original_root(), m_checkout.root(), commit);
  fs::create_directories(workspace());
}

void BisectCheckout::check_out(const fs::path& from, const fs::path& to,
                               const std::string& commit) const {
  if (!fs::exists(to / ".git")) {
    remove_tree(to);
    m_checkout.clone(from, to);
  }
  m_checkout.git(to, {"-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--force",
                      "--no-recurse-submodules", "--detach", commit});
  m_checkout.git(to, {"clean", "--quiet", "-ffdx", fmt::format("--exclude={}", k_state_folder)});
  if (!fs::exists(to / ".gitmodules")) {
    return;
  }
  // Each entry is `MODE ID STAGE\tPATH`.
  for (const std::string& entry : words(m_checkout.output_of_git(to, {"ls-files", "-z", "--stage"}),
                                        std::string_view("\0", 1))) {
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (entry.starts_with("160000 ") && fs::exists(from / path / ".git")) {
      check_out(from / path, to / path, words(entry).at(1));
    }
  }
}

}  // namespace ci_driver::app
