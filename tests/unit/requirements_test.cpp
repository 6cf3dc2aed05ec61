#include "ci_driver/matrix/requirements.hpp"

#include <gmock/gmock.h>

namespace ci_driver::matrix {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Requirements, AnOptionIsFoundHoweverItIsSpelled) {
  for (const char* text :
       {"-f a/b", "-fa/b", "--find-links=a/b", "--find a/b", "\t--find-links\t'a/b'  # -f c",
        "--no-index --find-links a/b", "--find-links a/b --no-index", "--only-binary :all: -f a/b",
        "--find-links \\\r\n  a/b\r\n", "\xEF\xBB\xBF-f \"a\"/b", "# -f c \\\n-f a/b",
        "#\r-f a/b\n"}) {
    const Requirements read = parse_requirements(text);
    EXPECT_THAT(read.find_links, ElementsAre("a/b")) << text;
    EXPECT_THAT(read.packages, IsEmpty()) << text;
  }
}

TEST(Requirements, EachKindOfPlaceIsListed) {
  const Requirements read = parse_requirements(
      "--pre -r 'my pins.txt'\n-c a\\ b\n-e .\n-i https://a --extra-index-url https://b\n");
  EXPECT_THAT(read.includes, ElementsAre("my pins.txt", "a b"));
  EXPECT_THAT(read.editables, ElementsAre("."));
  EXPECT_THAT(read.indexes, ElementsAre("https://a", "https://b"));
}

TEST(Requirements, APackageHasNoMarkersHashesOrComment) {
  const Requirements read = parse_requirements(
      "a-b==1 \\\n  --hash=sha256:0\n\nc; os_name != 'a/b' # ${WHY}\nd @ https://x/d;1.whl#e ; "
      "f\n");
  EXPECT_THAT(read.packages, ElementsAre("a-b==1", "c", "d @ https://x/d;1.whl#e"));
  EXPECT_FALSE(read.has_variables);
  EXPECT_TRUE(parse_requirements("a==${VERSION}").has_variables);
}

}  // namespace
}  // namespace ci_driver::matrix
