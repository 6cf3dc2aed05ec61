#include "read_ahead.hpp"

#include <future>
#include <thread>
#include <utility>

namespace ci_driver::git {
namespace {

constexpr std::size_t k_batch_size = 512;

struct Batch {
  struct File {
    std::size_t path_size;
    std::size_t id_size;
    std::uint32_t mode;
  };

  std::vector<File> files;
  std::string bytes;                         ///< Each file's path, then its id.
  std::future<std::unique_ptr<Batch>> next;  ///< The last has none.
};

void produce(const std::function<void(const FileVisitor&)>& list,
             std::promise<std::unique_ptr<Batch>> promise) {
  try {
    auto batch = std::make_unique<Batch>();
    list([&](std::string_view path, std::uint32_t mode, std::string_view id) {
      batch->files.push_back({path.size(), id.size(), mode});
      batch->bytes.append(path).append(id);
      if (batch->files.size() == k_batch_size) {
        auto own = std::exchange(promise, {});
        batch->next = promise.get_future();
        own.set_value(std::exchange(batch, std::make_unique<Batch>()));
      }
    });
    promise.set_value(std::move(batch));
  } catch (...) {
    promise.set_exception(std::current_exception());
  }
}

}  // namespace

void read_ahead(const std::function<void(const FileVisitor&)>& list, const FileVisitor& visit) {
  std::promise<std::unique_ptr<Batch>> first;
  auto next = first.get_future();
  const std::jthread producer(produce, std::cref(list), std::move(first));
  while (next.valid()) {
    const std::unique_ptr<Batch> batch = next.get();
    std::string_view rest = batch->bytes;
    for (const auto& [path_size, id_size, mode] : batch->files) {
      visit(rest.substr(0, path_size), mode, rest.substr(path_size, id_size));
      rest.remove_prefix(path_size + id_size);
    }
    next = std::move(batch->next);
  }
}

}  // namespace ci_driver::git
