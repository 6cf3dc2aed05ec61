#include "prose.hpp"

#include "ci_driver/base/regex.hpp"

namespace ci_driver::starter {
namespace {

/// The text of the files that say what a build or a test reads.
std::string text_of_readers(const Repository& repository) {
  const Regex script(
      R"((\.(py|sh|toml|cfg|ini|cmake|mk|in)|(^|/)(CMakeLists\.txt|(GNUm|[Mm])akefile))$)");
  const Regex compiled_test(R"((?i)test.*\.(c|cc|cpp|cxx|cu|hip|h|hpp)$)");
  const Regex never_run(R"(^\.github/|^docs/(source/)?conf\.py$)");
  std::string text;
  for (const std::string& file : repository.files) {
    if ((script.found_in(file) || compiled_test.found_in(file)) && !never_run.found_in(file)) {
      text.append(repository.read(file)).append("\n");
    }
  }
  return text;
}

bool has_match(const Strings& files, const std::string& pattern) {
  const Regex regex(pattern);
  return std::ranges::any_of(files, [&](const std::string& file) { return regex.found_in(file); });
}

bool are_docs_read(const Strings& files, std::string_view readers) {
  // Neither a part of a URL, nor the extra `docs = [...]`.
  const Regex names_the_folder(R"((?m)(^|[^\w./-]|[.})]/)docs($|[/"'),\]]| +[^ =]))");
  return names_the_folder.found_in(readers) ||
         has_match(files,
                   R"(^docs/(.*/)?(test_[^/]*\.py|[^/]*_test\.py|conftest\.py|lit\.[^/]*)$)");
}

}  // namespace

Strings unread_prose(const Repository& repository) {
  const std::string readers = text_of_readers(repository);
  // These run the examples in prose wherever they find it.
  if (Regex("(?i)doctest[-_](glob|rst|plus)|sybil|markdown[-_]docs|codeblocks|phmdoctest")
          .found_in(readers)) {
    return {};
  }
  const bool is_docs_free = !are_docs_read(repository.files, readers);
  Strings patterns;
  for (const std::string suffix : {"md", "rst"}) {
    if (Regex(R"(["'*]\.)" + suffix + R"(\b)").found_in(readers)) {
      continue;  // Something picks its files by this suffix.
    }
    // Below any other folder, prose may well be a test's data.
    const Regex at_the_root(R"(^\w[\w.-]*\.)" + suffix + "$");
    for (const std::string& file : repository.files) {
      if (at_the_root.found_in(file) && !contains(readers, file)) {
        patterns.push_back(file);
      }
    }
    if (is_docs_free && has_match(repository.files, R"(^docs/.*\.)" + suffix + "$")) {
      patterns.push_back("docs/**/*." + suffix);
    }
  }
  return patterns;
}

}  // namespace ci_driver::starter
