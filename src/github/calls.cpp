#include "calls.hpp"

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/http/transfer.hpp"

namespace ci_driver::github {
namespace {

constexpr int k_most_pages = 100;
constexpr int k_tries = 3;

std::string describe_refusal(const http::Response& response, const std::string& url) {
  const std::string message = text_at(Json::parse(response.body, nullptr, false), "/message");
  const bool is_spent = value_or(response.headers, "x-ratelimit-remaining") == "0";
  const double reset = static_cast<double>(
      parse_unsigned(value_or(response.headers, "x-ratelimit-reset")).value_or(0));
  std::string text = fmt::format("{} answered {}", http::redact(url), response.status);
  if (!message.empty()) {
    text += ": " + printable(abbreviate(message, 200));
  }
  if (is_spent) {
    const Duration left(std::max(reset - seconds_since_1970(), 0.0));
    text += "; the rate limit ends in " + format_duration(left);
  }
  return text;
}

/// The token goes with each request, so an address outside the API is never asked.
bool is_in_api(const Rest& rest, const std::string& url) {
  return url.starts_with(rest.api_url + "/");
}

std::string next_page(const http::Response& response) {
  for (const std::string& link : words(value_or(response.headers, "link"), "<")) {
    if (contains(link, "rel=\"next\"")) {
      return link.substr(0, link.find('>'));
    }
  }
  return "";
}

}  // namespace

std::string url_of(const Rest& rest, std::string_view path) {
  if (rest.repository.empty()) {
    throw InfraError("GITHUB_REPOSITORY is not set");
  }
  return fmt::format("{}/repos/{}{}", rest.api_url, rest.repository, path);
}

http::Response send(const Rest& rest, const std::string& method, const std::string& url,
                    const Json& body) {
  const std::string text = body.is_null() ? "" : compact(body);
  http::Request request{
      .url = url,
      .method = method,
      .headers = {"Authorization: Bearer " + rest.token, "Accept: application/vnd.github+json",
                  "X-GitHub-Api-Version: 2022-11-28", "Content-Type: application/json"},
      .body = text,
      .follows_redirects = false,
      .timeout = std::chrono::seconds(15)};
  http::Response response = http::send_with_retries(request, {k_tries, rest.longest_wait});
  // A renamed repository is still found under its old name.
  if (const std::string moved = value_or(response.headers, "location");
      has(std::array{301L, 307L}, response.status) && is_in_api(rest, moved)) {
    request.url = moved;
    response = http::send_with_retries(request, {k_tries, rest.longest_wait});
  }
  if (!response.ok() && response.status != 302) {
    throw Refusal(response.status, describe_refusal(response, url));
  }
  return response;
}

Json body_of(const http::Response& response) {
  try {
    return parse_json(response.body, "GitHub's reply");
  } catch (const UserError& error) {
    throw InfraError("{}", error.what());
  }
}

Json get(const Rest& rest, std::string_view path) {
  return body_of(send(rest, "GET", url_of(rest, path)));
}

bool for_each_page(const Rest& rest, std::string_view path, std::string_view member,
                   const std::function<bool(const Json&)>& visit) {
  std::string url = url_of(rest, path) + (has(path, '?') ? "&" : "?") + "per_page=100";
  for (int page = 0; page < k_most_pages && is_in_api(rest, url); ++page) {
    const http::Response response = send(rest, "GET", url);
    const Json body = body_of(response);
    const Json& items = json_at(body, member);
    if (!items.is_array()) {
      throw InfraError("the reply from {} is no list", http::redact(url));
    }
    url = next_page(response);
    if (!visit(items)) {
      break;
    }
  }
  return !url.empty();
}

void for_each_item(const Rest& rest, std::string_view path, std::string_view member,
                   const std::function<bool(const Json&)>& visit) {
  for_each_page(rest, path, member, [&](const Json& page) {
    return std::ranges::all_of(page.get_ref<const Json::array_t&>(), visit);
  });
}

}  // namespace ci_driver::github
