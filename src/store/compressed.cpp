#include "ci_driver/store/compressed.hpp"

#include <algorithm>
#include <array>

#include <archive.h>

#include "ci_driver/base/deadline.hpp"

namespace ci_driver::store {

bool is_compressed(std::string_view start) {
  constexpr std::array signatures{"PK\x03\x04", "\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ",
                                  "BZh"};
  return std::ranges::any_of(signatures,
                             [&](const char* signature) { return start.starts_with(signature); });
}

void for_each_decompressed_block(const fs::path& file,
                                 const std::function<void(std::string_view)>& visit) {
  const Handle<archive, archive_read_free> in(archive_read_new());
  for (const auto support : {archive_read_support_format_zip, archive_read_support_format_raw,
                             archive_read_support_filter_gzip, archive_read_support_filter_zstd,
                             archive_read_support_filter_xz, archive_read_support_filter_bzip2}) {
    support(in.get());
  }
  std::array<char, 65536> block;
  if (archive_read_open_filename(in.get(), file.c_str(), block.size()) != ARCHIVE_OK) {
    return;
  }
  archive_entry* entry = nullptr;
  for (int code = 0;
       (code = archive_read_next_header(in.get(), &entry)) == ARCHIVE_OK || code == ARCHIVE_WARN;) {
    for (la_ssize_t size = 0;
         (size = archive_read_data(in.get(), block.data(), block.size())) > 0;) {
      throw_if_interrupted();
      visit({block.data(), static_cast<std::size_t>(size)});
    }
  }
}

}  // namespace ci_driver::store
