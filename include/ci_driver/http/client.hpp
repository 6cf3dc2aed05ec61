#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::http {

struct Request {
  std::string url;
  /// `Name: value`. `Authorization` does not follow a redirect to another host.
  Strings headers = {};
  /// For the whole transfer; zero for none. One that stalls for a minute ends anyway.
  Duration timeout = {};
  /// Takes the body piece by piece instead of `Response::body`. It may throw.
  std::function<void(std::string_view)> sink = {};
  /// Asked about once a second; true ends the transfer.
  std::function<bool()> cancelled = {};
};

struct Response {
  long status = 0;    ///< 200 for a `file://` URL.
  StringMap headers;  ///< Of the last reply, with names in lower case.
  std::string body;

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
};

/// Any status is a result. Throws a Fault if there is no whole reply.
[[nodiscard]] Response get(const Request& request);

/// `url` without its query and password, either of which may be a secret.
[[nodiscard]] std::string redact(std::string_view url);

}  // namespace ci_driver::http
