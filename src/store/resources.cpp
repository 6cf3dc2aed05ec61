#include "resources.hpp"

#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"
#include "ci_driver/store/eviction.hpp"

namespace ci_driver::store {
namespace {

/// Each thread holds a chunk and its blob, so this also bounds the memory.
constexpr std::size_t k_most_threads = http::k_connections;
/// What a file or a folder may take on disk beyond its bytes.
constexpr std::uint64_t k_disk_block = 4096;

}  // namespace

Pace local_pace(const Store& store) {
  return {std::min(usable_cpus(), k_most_threads), store.options().shows_progress};
}

Pace remote_pace(const Store& store) {
  return {k_most_threads, store.options().shows_progress};
}

std::uint64_t disk_for(const Entry& entry) {
  return entry.stored_size + ((entry.chunks.size() + 3) * k_disk_block);
}

std::uint64_t disk_for(const Index& index, const std::vector<std::size_t>& files) {
  std::uint64_t bytes = 0;
  for (const std::size_t file : files) {
    bytes += index[file].size + k_disk_block;
  }
  return bytes;
}

Fd use_slot(const Store& store, const Slot& slot) {
  Fd use;
  retry_when_full(store, store.folder(), 0, [&] { use = slot.use(); });
  return use;
}

}  // namespace ci_driver::store
