#pragma once

#include <optional>

#include "ci_driver/base/byte_source.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/http/client.hpp"

namespace ci_driver::http {

/// How many requests to one server are made side by side.
inline constexpr std::size_t k_connections = 8;

/// How often a request is tried, and how long it waits between tries.
struct RetryPolicy {
  int tries = 4;
  /// A server that asks for a longer wait gets no further try.
  Duration longest_wait = std::chrono::seconds(30);
};

/// Sends the request again, with back-off, after a broken connection, a server's error or a rate
/// limit. Gives the last reply; throws an InfraError if there was none.
[[nodiscard]] Response send_with_retries(const Request& request, const RetryPolicy& policy = {});

struct Download {
  /// Gives the URL. It is called again when that is old or has failed, since a signed URL soon
  /// expires.
  std::function<std::string()> url;
  std::string label;  ///< For the progress bar.
  bool shows_progress = false;
};

struct Downloaded {
  std::string sha256;
  StringMap headers;
};

/// Streams to `file`, in several connections if it is large and the server takes ranges. A broken
/// connection goes on where it stopped. Throws an InfraError.
Downloaded download(const Download& download, const fs::path& file);

/// Opens a file on a server, to read parts of it without downloading the rest. Returns nothing if
/// the server takes no ranges. `url` is as in `Download`. Throws an InfraError.
[[nodiscard]] std::optional<ByteSource> open_ranges(std::function<std::string()> url);

}  // namespace ci_driver::http
