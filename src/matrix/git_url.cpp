#include "ci_driver/matrix/git_url.hpp"

#include "ci_driver/base/strings.hpp"

namespace ci_driver::matrix {
namespace {

/// `[USER@]HOST`. ssh would take either part for an option if it started with a dash.
bool is_login(std::string_view login) {
  const std::string_view host = login.substr(login.rfind('@') + 1);
  return is_word(host, "._-:[]") && !host.starts_with('-') && !login.starts_with('-');
}

}  // namespace

std::string expand_github_name(const std::string& address) {
  const auto parts = split(address, '/');
  const bool is_name = parts.size() == 2 && is_word(parts[0], "_-") && !address.starts_with('-') &&
                       is_word(parts[1], "._-");
  return is_name ? "https://github.com/" + address : address;
}

bool is_git_url(std::string_view url) {
  if (std::ranges::any_of(url, [](unsigned char c) { return c < ' '; })) {
    return false;
  }
  if (is_local_git_url(url)) {
    return true;
  }
  const std::size_t colon = url.find(':');
  if (colon == std::string_view::npos) {
    return false;
  }
  const std::string_view head = url.substr(0, colon);
  const std::string_view rest = url.substr(colon + 1);
  if (rest.starts_with("//")) {
    return has(Strings{"https", "http", "ssh", "git"}, head) &&
           is_login(rest.substr(2, rest.find('/', 2) - 2));
  }
  return is_word(head, "@._-") && is_login(head) && !rest.empty() && !has(":-", rest.front());
}

bool is_relative_git_url(std::string_view url) {
  return url.starts_with("./") || url.starts_with("../");
}

bool is_local_git_url(std::string_view url) {
  return url.starts_with('/') || url.starts_with("file://") || is_relative_git_url(url);
}

std::string resolve_git_url(std::string base, std::string_view relative) {
  base.erase(base.find_last_not_of('/') + 1);
  char separator = '/';
  for (; is_relative_git_url(relative); relative.remove_prefix(relative.find('/') + 1)) {
    if (const std::size_t last = base.find_last_of("/:");
        relative.starts_with("../") && last != std::string::npos) {
      separator = base[last];
      base.erase(last);
    }
  }
  return base + separator + std::string(relative);
}

}  // namespace ci_driver::matrix
