#include "compression.hpp"

#include <zstd.h>

#include "ci_driver/store/entry.hpp"

namespace ci_driver::history {

std::string compress(std::string_view plain) {
  thread_local const Handle<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0 || plain.size() > k_largest_history_file) {
    throw InfraError("a file of the history would pass its limit of {} MiB",
                     k_largest_history_file / k_mebibyte);
  }
  packed.resize(size);
  return packed;
}

std::string decompress(std::string_view packed) {
  thread_local const Handle<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  const unsigned long long size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > k_largest_history_file) {  // zstd's error values are larger too.
    throw store::Damaged("it is not zstd data");
  }
  std::string plain(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), packed.data(),
                          packed.size()) != size) {
    throw store::Damaged("its checksum is wrong");
  }
  return plain;
}

}  // namespace ci_driver::history
