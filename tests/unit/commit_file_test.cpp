#include "ci_driver/matrix/commit_file.hpp"

#include <gmock/gmock.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::string_view k_pinned = "0123456789abcdef0123456789abcdef01234567";

/// Reads `text` with commits in the place of NEW and OLD.
std::string commit_in(std::string_view text) {
  return pinned_commit(replace_all(replace_all(text, "NEW", k_pinned), "OLD", std::string(40, 'e')),
                       "pin");
}

TEST(CommitFile, IsReadAsPeopleSaveIt) {
  for (const char* text :
       {"NEW", "\xEF\xBB\xBFNEW\r\n", "\n\n  NEW \n\n", "# from OLD\nNEW", "# from OLD\rNEW\r",
        "NEW  # was OLD", "\xEF\xBB\xBF#OLD\nNEW", "// OLD\n; OLD\nNEW", "NEW\nNEW",
        "0123456789ABCDEF0123456789ABCDEF01234567", "https://github.com/llvm/llvm-project.git#NEW",
        "LLVM_SHA256 = \"OLD0123456789abcdef01234567\"\nLLVM_COMMIT = \"NEW\""}) {
    EXPECT_EQ(commit_in(text), k_pinned) << text;
  }
}

TEST(CommitFile, IsNeverGuessedAt) {
  for (const char* text : {"", "0123456", "NEW0", "# NEW\nmain", "OLD\nNEW", "NEW (was OLD)"}) {
    EXPECT_THAT([&] { return commit_in(text); }, testing::Throws<UserError>()) << text;
  }
}

}  // namespace
}  // namespace ci_driver::matrix
