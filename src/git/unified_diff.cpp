#include "ci_driver/git/unified_diff.hpp"

#include "library.hpp"

namespace ci_driver::git {

std::string unified_diff(std::string_view before, std::string_view after) {
  start_library();
  const auto patch = acquire<Handle<git_patch, git_patch_free>>(
      "compare two texts", git_patch_from_buffers, before.data(), before.size(), "", after.data(),
      after.size(), "", nullptr);
  git_buf buffer{};
  const Handle<git_buf, git_buf_dispose> owner(&buffer);
  check(git_patch_to_buf(&buffer, patch.get()), "compare two texts");
  const std::string_view text(buffer.ptr, buffer.size);
  return std::string(text.substr(std::min(text.find("@@"), text.size())));
}

}  // namespace ci_driver::git
