#include "ci_driver/core/listing.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ci_driver/core/listing_reader.hpp"

namespace ci_driver {
namespace {

using testing::ElementsAre;

std::string save_listing(const StringMap& values, Blobs& blobs) {
  Listing listing;
  for (const auto& [name, value] : values) {
    listing.add(name, value);
  }
  return listing.save(blobs);
}

StringMap many_files(std::size_t count) {
  StringMap files;
  for (std::size_t i = 0; i < count; ++i) {
    files[fmt::format("src/{:05}.c", i)] = "old";
  }
  return files;
}

Strings in_words(const std::vector<ListingChange>* changes) {
  Strings lines;
  for (const ListingChange& change : *changes) {
    lines.push_back(fmt::format("{} {}", change.name, k_change_kinds(change.kind)));
  }
  return lines;
}

TEST(Listing, StoresAndReadsOnlyTheChunksThatAnEditTouches) {
  StringMap files = many_files(20'000);
  Blobs stored;
  const std::string before = save_listing(files, stored);
  ASSERT_GT(stored.size(), 20);

  files["src/00007.c"] = "new";
  files["src/09999a.c"] = "new";
  files.erase("src/19000.c");
  Blobs at_hand;
  const std::string after = save_listing(files, at_hand);
  EXPECT_EQ(std::ranges::count_if(at_hand,
                                  [&](const auto& blob) { return !stored.contains(blob.first); }),
            4);

  int reads = 0;
  const BlobSource source = [&](const std::string& digest) {
    ++reads;
    return stored.at(digest);
  };
  ListingReader reader(at_hand);
  EXPECT_THAT(in_words(reader.compare(before, after, source)),
              ElementsAre("src/00007.c changed", "src/09999a.c added", "src/19000.c removed"));
  EXPECT_EQ(reads, 4);
}

TEST(Listing, IsTheSameWhateverTheOrderOfItsNames) {
  Listing backwards;
  backwards.add("b", "2");
  backwards.add("a", "1");
  backwards.add("b", "2");
  Blobs blobs;
  EXPECT_EQ(backwards.save(blobs), save_listing({{"a", "1"}, {"b", "2"}}, blobs));
  backwards.add("b", "3");
  EXPECT_NE(backwards.save(blobs), save_listing({{"a", "1"}, {"b", "2"}}, blobs));
}

TEST(Listing, ANameThatAnotherMemberOfAUnionHasIsNotNew) {
  Blobs blobs;
  const std::string area = save_listing({{"a", "1"}, {"b", "1"}}, blobs);
  const std::string named = save_listing({{"b", "1"}, {"c", "1"}}, blobs);
  const std::string one = save_union({area}, blobs);
  const std::string both = save_union({named, area}, blobs);
  ListingReader reader(blobs);
  EXPECT_THAT(in_words(reader.compare(one, both, {})), ElementsAre("c added"));
  EXPECT_THAT(in_words(reader.compare(both, one, {})), ElementsAre("c removed"));
}

TEST(Listing, AComparisonStopsAtItsLimit) {
  Blobs stored;
  Blobs at_hand;
  StringMap files = many_files(5'000);
  const std::string before = save_listing(files, stored);
  for (auto& [path, content] : files) {
    content = "new";
  }
  const std::string after = save_listing(files, at_hand);
  std::size_t reads = 0;
  const BlobSource source = [&](const std::string& digest) {
    ++reads;
    return stored.at(digest);
  };
  ListingReader reader(at_hand);
  EXPECT_EQ(reader.compare(before, after, source, 2), nullptr);
  EXPECT_LE(reads, 3);
  EXPECT_EQ(reader.compare(before, after, source)->size(), files.size());
}

TEST(Listing, ItsBlobsIncludeThoseOfWhatItLinksTo) {
  Blobs blobs;
  Listing needs;
  needs.link("build", save_union({save_listing(many_files(2'000), blobs)}, blobs));
  const std::string root = needs.save(blobs);
  const Blobs needed = blobs;
  std::ignore = save_listing({{"unrelated", ""}}, blobs);
  EXPECT_EQ(blobs_of({root}, blobs), needed);
}

TEST(Listing, ALostOrDamagedBlobIsAnError) {
  Blobs blobs;
  const std::string after = save_listing({{"a", "1"}}, blobs);
  const std::string whole = blobs.at(after);
  for (const std::string& bytes : {std::string(), whole.substr(0, whole.size() - 1),
                                   "2" + whole.substr(1), "1?" + whole.substr(2)}) {
    const BlobSource source = [&](const std::string&) { return bytes; };
    ListingReader reader(blobs);
    EXPECT_THROW(std::ignore = reader.compare("0123456789abcdef", after, source), InfraError);
  }
}

}  // namespace
}  // namespace ci_driver
