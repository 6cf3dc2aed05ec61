#include "run_address.hpp"

#include <cstddef>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/http/client.hpp"

namespace ci_driver::app {
namespace {

/// A URL's host, and then the segments of its path. The scheme may be left out.
Strings segments_of_url(std::string_view url) {
  url = url.substr(0, url.find_first_of("?#"));
  if (const std::size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    url.remove_prefix(scheme + std::string_view("://").size());
  }
  return words(url, "/");
}

std::string host_of_url(std::string_view url) {
  const Strings segments = segments_of_url(url);
  const std::string host = segments.empty() ? "" : lower_ascii(segments.front());
  return host.starts_with("www.") ? host.substr(host.find('.') + 1) : host;
}

/// The name goes into the path of a request that carries the token.
bool is_owner_or_repository(std::string_view name) {
  return is_word(name, "._-") && name != "." && name != "..";
}

/// Reads `HOST/OWNER/NAME/actions/runs/ID`, and `/attempts/N` if that follows.
std::optional<RunAddress> parse_run_url(std::string_view url) {
  Strings segments = segments_of_url(url);
  segments.resize(8);
  const auto id = parse_unsigned(segments[5]);
  if (!id || segments[3] != "actions" || segments[4] != "runs" ||
      !is_owner_or_repository(segments[1]) || !is_owner_or_repository(segments[2])) {
    return std::nullopt;
  }
  return RunAddress{*id, segments[1] + "/" + segments[2],
                    segments[6] == "attempts" ? parse_unsigned(segments[7]) : std::nullopt};
}

}  // namespace

RunAddress parse_run_address(std::string_view text, const GitHubVariables& github) {
  text = trim(text);
  if (const auto id = parse_unsigned(text)) {
    return {*id};
  }
  const std::optional<RunAddress> address = parse_run_url(text);
  if (!address) {
    throw UserError(
        "'{}' names no workflow run; give its id, or its URL, as in "
        "{}/OWNER/NAME/actions/runs/ID",
        printable(text), github.server_url);
  }
  const std::string host = host_of_url(text);
  if (host != host_of_url(github.server_url) && host != host_of_url(github.api_url)) {
    throw UserError(
        "that run is on {}, and the token goes only to {}; set GITHUB_API_URL and "
        "GITHUB_SERVER_URL for that server",
        printable(host), http::redact(github.api_url));
  }
  return *address;
}

}  // namespace ci_driver::app
