#include "ci_driver/github/rest.hpp"

#include <thread>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/http/client.hpp"
#include "payloads.hpp"

namespace ci_driver::github {
namespace {

constexpr int k_tries = 3;
constexpr int k_most_pages = 50;
/// Every caller has a safe fallback, which beats holding up the whole run.
constexpr Duration k_longest_wait = std::chrono::seconds(10);

/// How long to wait before trying again; nothing if that would not help.
std::optional<Duration> pause_after(const http::Response& response, int attempt) {
  if (const auto seconds = parse_unsigned(value_or(response.headers, "retry-after"))) {
    const Duration asked(static_cast<double>(*seconds));
    return asked <= k_longest_wait ? std::optional(asked) : std::nullopt;
  }
  const bool may_pass = response.status == 0 || response.status >= 500;
  return may_pass ? std::optional(Duration(0.25 * attempt * attempt)) : std::nullopt;
}

std::string describe_refusal(const http::Response& response, const std::string& url) {
  const std::string message = text_at(Json::parse(response.body, nullptr, false), "/message");
  return fmt::format("{} answered {}{}", http::redact(url), response.status,
                     message.empty() ? "" : ": " + printable(abbreviate(message, 200)));
}

http::Response get(const Rest& rest, const std::string& url) {
  const http::Request request{
      .url = url,
      .headers = {"Authorization: Bearer " + rest.token, "Accept: application/vnd.github+json",
                  "X-GitHub-Api-Version: 2022-11-28"},
      .timeout = std::chrono::seconds(15)};
  for (int attempt = 1;; ++attempt) {
    http::Response response;
    std::string failure;
    try {
      response = http::get(request);
      if (response.ok()) {
        return response;
      }
      failure = describe_refusal(response, url);
    } catch (const Fault& fault) {
      failure = fault.what();
    }
    const auto pause = pause_after(response, attempt);
    if (!pause || attempt == k_tries) {
      throw Fault("{}", failure);
    }
    log::debug("{}; trying again", failure);
    std::this_thread::sleep_for(*pause);
  }
}

Json body_of(const http::Response& response, std::string_view member) {
  try {
    Json json = parse_json(response.body, "GitHub's reply");
    if (!json.contains(member)) {
      throw Fault("GitHub's reply has no '{}'", member);
    }
    return json;
  } catch (const Mistake& mistake) {
    throw Fault("{}", mistake.what());
  }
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

PullRequest Rest::pull_request(std::uint64_t number) const {
  return read_pull_request(body_of(
      get(*this, fmt::format("{}/repos/{}/pulls/{}", api_url, repository, number)), "title"));
}

std::vector<CacheEntry> Rest::caches(const std::string& key_prefix) const {
  std::vector<CacheEntry> entries;
  std::string url = fmt::format("{}/repos/{}/actions/caches?per_page=100&key={}", api_url,
                                repository, key_prefix);
  // The token goes with each page, so a link that leaves the API is not followed.
  for (int page = 0; page < k_most_pages && url.starts_with(api_url + "/"); ++page) {
    const http::Response response = get(*this, url);
    const Json body = body_of(response, "actions_caches");
    for (const Json& entry : body["actions_caches"]) {
      entries.push_back({text_at(entry, "/key"), text_at(entry, "/ref")});
    }
    url = next_page(response);
  }
  return entries;
}

}  // namespace ci_driver::github
