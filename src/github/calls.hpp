#pragma once

#include <functional>

#include "ci_driver/base/json.hpp"
#include "ci_driver/github/rest.hpp"
#include "ci_driver/http/client.hpp"

namespace ci_driver::github {

/// The URL of `path`, which is relative to the repository's API address and may have a query:
/// "/pulls/7".
[[nodiscard]] std::string url_of(const Rest& rest, std::string_view path);

/// Sends a request. Any status other than a success or a redirect throws an InfraError.
[[nodiscard]] http::Response send(const Rest& rest, const std::string& method,
                                  const std::string& url, const Json& body = {});
[[nodiscard]] Json body_of(const http::Response& response);
[[nodiscard]] Json get(const Rest& rest, std::string_view path);

/// Calls `visit` with each page of a list, until it returns false. If replies wrap the list in an
/// object, `member` is its key. Returns whether pages are left.
bool for_each_page(const Rest& rest, std::string_view path, std::string_view member,
                   const std::function<bool(const Json&)>& visit);
/// Like `for_each_page`, but calls `visit` with each item.
void for_each_item(const Rest& rest, std::string_view path, std::string_view member,
                   const std::function<bool(const Json&)>& visit);

template <typename T>
[[nodiscard]] std::vector<T> all_items(const Rest& rest, std::string_view path,
                                       std::string_view member, T (*read)(const Json&)) {
  std::vector<T> items;
  for_each_item(rest, path, member, [&](const Json& item) {
    items.push_back(read(item));
    return true;
  });
  return items;
}

}  // namespace ci_driver::github
