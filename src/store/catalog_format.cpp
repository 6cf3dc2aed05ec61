// A catalog as bytes. docs/formats.md describes them.

#include "catalog.hpp"
#include "chunks.hpp"
#include "field_reader.hpp"

namespace ci_driver::store {
namespace {

constexpr std::string_view k_catalog_header = "ci-driver folder 1";

void put_fields(std::string& bytes, const auto&... fields) {
  (fmt::format_to(std::back_inserter(bytes), "{}{}", fields, '\0'), ...);
}

bool is_inside_folder(std::string_view path) {
  return !path.empty() && !path.ends_with('/') &&
         std::ranges::none_of(split(path, '/'), [](std::string_view name) {
           return name.empty() || name == "." || name == "..";
         });
}

bool fits_its_blobs(const Item& item, const Catalog& catalog) {
  std::uint64_t left = item.size;
  std::uint64_t offset = item.offset;
  for (const std::string& digest : item.blobs) {
    const auto blob = catalog.blobs.find(digest);
    if (blob == catalog.blobs.end() || offset >= k_chunk_size || left == 0) {
      return false;
    }
    const std::uint64_t here = std::min(left, k_chunk_size - offset);
    if (std::exchange(offset, 0) + here > blob->second.plain) {
      return false;
    }
    left -= here;
  }
  return left == 0;
}

bool is_sound(const Item& item, const Catalog& catalog) {
  using enum Item::Kind;
  return has(std::array{file, symlink, folder, removed}, item.kind) && item.mode <= 0777 &&
         (item.kind == file || item.size == 0) && (item.kind != symlink || !item.content.empty()) &&
         item.changed >= 0 && item.used >= 0 && fits_its_blobs(item, catalog);
}

Item read_item(FieldReader& fields) {
  const std::string_view kind = fields.text();
  Item item{static_cast<Item::Kind>(kind.size() == 1 ? kind.front() : '?')};
  fields.read(item.mode);
  fields.read(item.size);
  item.content = fields.text();
  fields.read(item.modified);
  fields.read(item.changed);
  fields.read(item.packed);
  fields.read(item.used);
  item.blobs = words(fields.text());
  fields.read(item.offset);
  item.stamp = fields.text();
  return item;
}

}  // namespace

std::string encode_catalog(const Catalog& catalog) {
  std::string bytes;
  put_fields(bytes, k_catalog_header, catalog.blobs.size());
  for (const auto& [digest, size] : catalog.blobs) {
    put_fields(bytes, digest, size.plain, size.stored);
  }
  for (const auto& [path, item] : catalog.items) {
    put_fields(bytes, path, static_cast<char>(item.kind), item.mode, item.size, item.content,
               item.modified, item.changed, item.packed, item.used, join(item.blobs, " "),
               item.offset, item.stamp);
  }
  return bytes;
}

Catalog decode_catalog(std::string_view bytes) {
  FieldReader fields(bytes);
  if (fields.text() != k_catalog_header) {
    throw Damaged("its index is not a folder's");
  }
  Catalog catalog;
  std::size_t blobs = 0;
  for (fields.read(blobs); blobs > 0; --blobs) {
    const std::string_view digest = fields.text();
    BlobSize& size = catalog.blobs[std::string(digest)];
    fields.read(size.plain);
    fields.read(size.stored);
    if (!is_hex(digest, 64) || size.plain > k_chunk_size) {
      throw Damaged("its index has a bad blob");
    }
  }
  while (!fields.at_end()) {
    const std::string_view path = fields.text();
    Item item = read_item(fields);
    if (!is_inside_folder(path) || !is_sound(item, catalog)) {
      throw Damaged("its index has a name that does not belong in the folder");
    }
    catalog.items.emplace_hint(catalog.items.end(), path, std::move(item));
  }
  return catalog;
}

}  // namespace ci_driver::store
