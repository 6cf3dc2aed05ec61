#include "s3_replies.hpp"

#include <ctime>

#include <pugixml.hpp>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::store {
namespace {

std::optional<RemoteFile> parse_listed_file(pugi::xml_node contents) {
  std::tm time{};
  const auto size = parse_unsigned(contents.child_value("Size"));
  if (!size || !::strptime(contents.child_value("LastModified"), "%Y-%m-%dT%H:%M:%S", &time)) {
    return std::nullopt;
  }
  return RemoteFile{contents.child_value("Key"), *size, static_cast<double>(::timegm(&time))};
}

}  // namespace

S3Error parse_s3_error(std::string_view body) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  const auto field = [&](const char* name) {
    return printable(abbreviate(document.document_element().child_value(name), 60));
  };
  return {field("Code"), field("Region")};
}

std::optional<ListingPage> parse_listing_page(std::string_view body) {
  pugi::xml_document document;
  const bool is_xml = document.load_buffer(body.data(), body.size());
  const pugi::xml_node result = document.child("ListBucketResult");
  if (!is_xml || !result) {
    return std::nullopt;
  }
  ListingPage page;
  for (const pugi::xml_node contents : result.children("Contents")) {
    auto file = parse_listed_file(contents);
    if (!file) {
      return std::nullopt;
    }
    page.files.push_back(std::move(*file));
  }
  for (const pugi::xml_node folder : result.children("CommonPrefixes")) {
    page.folders.emplace_back(folder.child_value("Prefix"));
  }
  if (result.child("IsTruncated").text().as_bool()) {
    page.next_token = result.child_value("NextContinuationToken");
    if (page.next_token.empty()) {
      return std::nullopt;
    }
  }
  return page;
}

}  // namespace ci_driver::store
