#pragma once

#include <functional>

#include "ci_driver/base/json.hpp"
#include "ci_driver/github/rest.hpp"
#include "ci_driver/http/client.hpp"

namespace ci_driver::github {

/// A `path` is below the repository's own, with its query: "/pulls/7".
[[nodiscard]] std::string url_of(const Rest& rest, std::string_view path);

/// Any status but a success or a redirect is an InfraError.
[[nodiscard]] http::Response send(const Rest& rest, const std::string& method,
                                  const std::string& url, const Json& body = {});
[[nodiscard]] Json body_of(const http::Response& response);
[[nodiscard]] Json get(const Rest& rest, std::string_view path);

/// Calls `visit` with each page of a list, until it returns false. `member` names the list where a
/// reply wraps it. True if pages are left.
bool for_each_page(const Rest& rest, std::string_view path, std::string_view member,
                   const std::function<bool(const Json&)>& visit);
/// Likewise with each item.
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
