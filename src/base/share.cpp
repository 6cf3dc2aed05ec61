#include "ci_driver/base/share.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

namespace ci_driver {
namespace {

/// Shared with the thread that reads, which may outlive the copying.
struct SharedFile {
  fs::path path;
  Fd fd = {};
  std::string buffer = std::string(4 * k_mebibyte, '\0');

  /// Empty at the end.
  std::string_view read_piece() {
    if (!fd) {
      fd = Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    }
    const ssize_t size = fd ? ::read(fd.get(), buffer.data(), buffer.size()) : -1;
    if (size < 0) {
      throw InfraError("cannot read {}: {}", path.string(), errno_text());
    }
    return {buffer.data(), static_cast<std::size_t>(size)};
  }
};

}  // namespace

void copy_from_share(const fs::path& source, const fs::path& file) {
  const auto from = std::make_shared<SharedFile>(SharedFile{source});
  AtomicFile copy(file);
  while (true) {
    throw_if_interrupted();
    const std::string_view piece = ask_share([from] { return from->read_piece(); });
    if (piece.empty()) {
      break;
    }
    if (!write_all(copy.fd(), piece)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
    }
  }
  copy.commit();
}

}  // namespace ci_driver
