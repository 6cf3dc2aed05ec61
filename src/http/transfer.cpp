#include "ci_driver/http/transfer.hpp"

#include <atomic>
#include <cmath>
#include <memory>
#include <mutex>

#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/progress.hpp"

namespace ci_driver::http {
namespace {

constexpr std::uint64_t k_part = 16 * k_mebibyte;
/// GitHub's signed URLs last a minute, and asking for one counts against its rate limit.
constexpr Duration k_url_lifetime = std::chrono::seconds(50);

Duration back_off(int attempt) {
  return Duration(0.1 * std::pow(3, attempt - 1));
}

/// How long to wait before trying again; nothing if that would not help.
std::optional<Duration> pause_after(const Response& response, int attempt) {
  const auto number = [&](const char* header) {
    return parse_unsigned(value_or(response.headers, header));
  };
  const bool may_be_limited = response.status == 403 || response.status == 429;
  if (const auto seconds = number("retry-after");
      seconds && (may_be_limited || response.status >= 500)) {
    return Duration(static_cast<double>(*seconds));
  }
  if (may_be_limited && number("x-ratelimit-remaining") == 0U) {
    return Duration(std::max(
        static_cast<double>(number("x-ratelimit-reset").value_or(0)) - seconds_since_1970(), 1.0));
  }
  if (may_be_limited && contains(response.body, "rate limit")) {
    return std::chrono::minutes(attempt);
  }
  const bool may_pass = response.status == 408 || response.status == 429 || response.status >= 500;
  return may_pass ? std::optional(back_off(attempt)) : std::nullopt;
}

/// A download's URL, which its connections share.
class SharedUrl {
public:
  explicit SharedUrl(std::function<std::string()> source) : m_source(std::move(source)) {}

  /// A URL other than the one that has `failed`, if the source has another.
  [[nodiscard]] std::string get(const std::string& failed) {
    const std::scoped_lock lock(m_mutex);
    if (m_url.empty() || m_url == failed || m_age.elapsed() > k_url_lifetime) {
      m_url = m_source();
      m_age = {};
    }
    return m_url;
  }

private:
  std::function<std::string()> m_source;
  std::mutex m_mutex;
  std::string m_url;
  Stopwatch m_age;
};

std::string range_header(std::uint64_t start, std::uint64_t end) {
  return fmt::format("Range: bytes={}-{}", start, end - 1);
}

class Downloader {
public:
  Downloader(const Download& download, const fs::path& file)
      : m_url(download.url),
        m_path(file),
        m_file(file),
        m_progress("MiB of " + download.label, download.shows_progress) {}

  Downloaded run() && {
    // The first part's reply says how large the file is, or else is the whole of it.
    const Response first = get_part(0);
    if (first.status == 206) {
      in_parallel((m_size - 1) / k_part, k_connections,
                  [&](std::size_t part) { get_part((part + 1) * k_part); });
    }
    m_progress.clear();
    m_file.commit();
    return {sha256_of_file(m_path), first.headers};
  }

private:
  void write(std::uint64_t offset, std::string_view bytes) {
    if (!write_at(m_file.fd(), offset, bytes)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + m_path.string());
    }
    const std::scoped_lock lock(m_mutex);
    m_received += bytes.size();
    m_progress.show(std::min(m_received, m_size.load()) / k_mebibyte, m_size / k_mebibyte);
  }

  /// Where a reply's body belongs in the file.
  std::uint64_t start_of(const Response& response) {
    const Strings range = words(value_or(response.headers, "content-range"), " -/");
    const auto number = [&](std::size_t at, std::uint64_t otherwise) {
      return range.size() == 4 ? parse_unsigned(range[at]).value_or(otherwise) : otherwise;
    };
    const std::uint64_t size = number(3, 0);
    const std::uint64_t start = number(1, size);
    if (response.status == 206 && start >= size) {
      throw InfraError("the server sent a range of no known size");
    }
    m_size =
        size > 0 ? size : parse_unsigned(value_or(response.headers, "content-length")).value_or(0);
    return response.status == 206 ? start : 0;
  }

  /// Moves `at` on as bytes come, so that it is right even after an exception.
  Response request_rest(const std::string& url, std::uint64_t& at, std::uint64_t end) {
    Request request{.url = url};
    bool has_started = false;
    request.sink = [&](const Response& response, std::string_view bytes) {
      at = std::exchange(has_started, true) ? at : start_of(response);
      write(at, bytes);
      at += bytes.size();
    };
    request.headers = {range_header(at, end)};
    Response response = send(request);
    if (response.status == 401 || response.status == 403) {
      if (std::string renewed = m_url.get(request.url); renewed != request.url) {
        request.url = std::move(renewed);
        response = send(request);
      }
    }
    if (response.status == 416) {  // An empty file has no range.
      request.headers.clear();
      response = send(request);
    }
    response.body = redact(request.url);
    return response;
  }

  Response get_part(std::uint64_t start) {
    const RetryPolicy policy;
    const std::uint64_t end = start + k_part;
    std::uint64_t furthest = start;
    std::string url;
    for (int attempt = 1;; ++attempt) {
      std::uint64_t at = std::min(furthest, end - 1);
      std::optional<Duration> wait = back_off(attempt);
      std::string failure = "the server sent less than was asked for";
      try {
        url = m_url.get(url);
        Response response = request_rest(url, at, end);
        if (response.ok() && (response.status != 206 || at >= std::min(end, m_size.load()))) {
          return response;
        }
        if (!response.ok()) {
          failure = fmt::format("{} answered {}", response.body, response.status);
          wait = pause_after(response, attempt);
        }
      } catch (const InfraError& error) {
        failure = error.what();
      }
      // A try that got further than the last does not count against the limit.
      attempt = at > furthest ? 0 : attempt;
      furthest = std::max(furthest, at);
      if (!wait || *wait > policy.longest_wait || attempt == policy.tries) {
        throw InfraError("{}", failure);
      }
      log::debug("{}; trying again", failure);
      sleep_unless_interrupted(*wait);
    }
  }

  SharedUrl m_url;
  fs::path m_path;
  AtomicFile m_file;
  std::atomic<std::uint64_t> m_size = 0;
  std::mutex m_mutex;
  std::uint64_t m_received = 0;
  ProgressBar m_progress;
};

/// Ends a transfer in which the server sends the whole file instead of a range.
class RangeIgnored : public std::exception {};

/// Asks for one byte, since the reply says how many there are. Returns nothing if it does not.
std::optional<std::uint64_t> probe_size(const std::string& url) {
  Request request{.url = url, .headers = {range_header(0, 1)}};
  request.sink = [](const Response& response, std::string_view /*bytes*/) {
    if (response.status != 206) {
      throw RangeIgnored();
    }
  };
  try {
    const Response response = send_with_retries(request);
    if (!response.ok()) {
      throw InfraError("{} answered {}", redact(url), response.status);
    }
    const std::string range = value_or(response.headers, "content-range");
    return parse_unsigned(range.substr(range.find('/') + 1));
  } catch (const RangeIgnored&) {
    return std::nullopt;
  }
}

std::string read_range(const std::string& url, std::uint64_t offset, std::uint64_t count) {
  Response response =
      send_with_retries({.url = url, .headers = {range_header(offset, offset + count)}});
  if (response.status != 206 || response.body.size() != count) {
    throw InfraError("{} answered {}, and not with the range that was asked for", redact(url),
                     response.status);
  }
  return std::move(response.body);
}

}  // namespace

Response send_with_retries(const Request& request, const RetryPolicy& policy) {
  for (int attempt = 1;; ++attempt) {
    std::optional<Duration> wait = back_off(attempt);
    try {
      Response response = send(request);
      wait = pause_after(response, attempt);
      if (!wait || *wait > policy.longest_wait || attempt == policy.tries) {
        return response;
      }
      log::debug("{} answered {}; trying again", redact(request.url), response.status);
    } catch (const InfraError& error) {
      if (attempt == policy.tries) {
        throw;
      }
      log::debug("{}; trying again", error.what());
    }
    sleep_unless_interrupted(*wait);
  }
}

Downloaded download(const Download& download, const fs::path& file) {
  return Downloader(download, file).run();
}

std::optional<ByteSource> open_ranges(std::function<std::string()> url) {
  const auto shared = std::make_shared<SharedUrl>(std::move(url));
  const std::optional<std::uint64_t> size = probe_size(shared->get(""));
  if (!size) {
    return std::nullopt;
  }
  return ByteSource{*size, [shared](std::uint64_t offset, std::uint64_t count) {
                      return read_range(shared->get(""), offset, count);
                    }};
}

}  // namespace ci_driver::http
