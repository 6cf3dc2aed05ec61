#pragma once

#include <functional>
#include <optional>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::http {

/// Settings for every request of this process. libcurl reads the proxy variables itself.
struct Options {
  std::optional<std::string> ca_file = {};
  std::optional<std::string> ca_folder = {};
};

void configure(Options options);

struct Response {
  long status = 0;    ///< 200 for a `file://` URL.
  StringMap headers;  ///< Of the last reply, with names in lower case.
  std::string body;

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
};

struct Request {
  std::string url;
  std::string method = "GET";
  Strings headers = {};  ///< `Name: value`
  std::string_view body = {};
  /// Off for a request with credentials, which must reach no other address.
  bool follows_redirects = true;
  /// For the whole transfer; zero for none. One that stalls for a minute ends anyway.
  Duration timeout = {};
  /// Takes a successful reply's body piece by piece, instead of `Response::body`. It may throw.
  std::function<void(const Response&, std::string_view)> sink = {};
};

/// Sends one request, and returns the reply whatever its status. Throws an InfraError if there is
/// no whole reply, or Interrupted.
[[nodiscard]] Response send(const Request& request);

/// Returns `url` without its query and password, either of which may be a secret.
[[nodiscard]] std::string redact(std::string_view url);
/// Percent-encodes all but letters, digits, `-._~` and the characters of `kept`.
[[nodiscard]] std::string encode(std::string_view text, std::string_view kept = "");

}  // namespace ci_driver::http
