#include "ci_driver/matrix/commit_file.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::size_t k_commit_digits = 40;

/// A comment starts with a word, so that a URL's `//` and `#` start none.
bool starts_comment(std::string_view word) {
  return word.starts_with('#') || word.starts_with("//") || word.starts_with(';');
}

void add_commits(std::string word, Strings& commits) {
  std::ranges::replace_if(word, [](char c) { return !is_digit(c) && (c < 'a' || c > 'f'); }, ' ');
  for (const std::string& digits : words(word)) {
    if (digits.size() == k_commit_digits) {
      add_unique(commits, digits);
    }
  }
}

}  // namespace

std::string pinned_commit(std::string_view bytes, std::string_view name) {
  Strings commits;
  for (const std::string& line : words(lower_ascii(decode_text(std::string(bytes))), "\r\n")) {
    for (const std::string& word : words(line)) {
      if (starts_comment(word)) {
        break;
      }
      add_commits(word, commits);
    }
  }
  if (commits.empty()) {
    throw UserError("{} does not hold a commit of 40 hex digits, outside its comments", name);
  }
  if (commits.size() > 1) {
    throw UserError("{} holds more than one commit: {}; put a # before those that are not meant",
                    name, join_some(commits, 3));
  }
  return commits.front();
}

}  // namespace ci_driver::matrix
