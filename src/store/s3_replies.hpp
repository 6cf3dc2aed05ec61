#pragma once

#include "ci_driver/store/remote.hpp"

// Reads the XML documents with which S3 answers.
namespace ci_driver::store {

/// The code and region of an S3 error. Both are safe to print, and are empty if the reply is no
/// error document or does not give them.
struct S3Error {
  std::string code;
  std::string region;
};

[[nodiscard]] S3Error parse_s3_error(std::string_view body);

/// One reply to ListObjectsV2. Names are whole keys.
struct ListingPage {
  std::vector<RemoteFile> files;
  Strings folders;         ///< Each ends with `/`.
  std::string next_token;  ///< Empty on the last page.
};

/// Returns nothing unless `body` is a whole and sound page: a listing that silently lacked an entry
/// would make its blobs look unused.
[[nodiscard]] std::optional<ListingPage> parse_listing_page(std::string_view body);

}  // namespace ci_driver::store
