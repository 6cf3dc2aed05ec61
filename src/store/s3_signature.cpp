// libcurl can sign too, but the versions on Ubuntu 22.04 and Debian 12 get it wrong for S3.

#include <fmt/format.h>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/store/remote.hpp"

namespace ci_driver::store {
namespace {

/// Sorts the parameters by name, and gives each one an `=`.
std::string canonical_query(std::string_view query) {
  StringMap values;
  for (const std::string& parameter : words(query, "&")) {
    const std::size_t equals = parameter.find('=');
    values[parameter.substr(0, equals)] =
        equals == std::string::npos ? "" : parameter.substr(equals + 1);
  }
  Strings parameters;
  for (const auto& [name, value] : values) {
    parameters.push_back(fmt::format("{}={}", name, value));
  }
  return join(parameters, "&");
}

}  // namespace

Strings sign_for_s3(const S3Access& access, std::string_view method, std::string_view url,
                    std::string_view body, const std::string& time) {
  const std::string_view place = url.substr(0, url.find('?'));
  const std::string_view query = url.substr(std::min(place.size() + 1, url.size()));
  const std::string_view rest = place.substr(place.find("//") + 2);
  const std::size_t path = rest.find('/');
  const std::string payload = sha256(body);
  StringMap headers{{"host", std::string(rest.substr(0, path))},
                    {"x-amz-content-sha256", payload},
                    {"x-amz-date", time}};
  if (method == "PUT") {  // Else libcurl adds a form's, and Ceph refuses one that is not signed.
    headers["content-type"] = "application/octet-stream";
  }
  if (!access.session_token.empty()) {
    headers["x-amz-security-token"] = access.session_token;
  }
  Strings lines;
  Strings names;
  for (const auto& [name, value] : headers) {
    lines.push_back(fmt::format("{}:{}", name, value));
    names.push_back(name);
  }
  const std::string request =
      fmt::format("{}\n{}\n{}\n{}\n\n{}\n{}", method, rest.substr(path), canonical_query(query),
                  join(lines, "\n"), join(names, ";"), payload);
  const Strings scope{time.substr(0, time.find('T')), access.region, "s3", "aws4_request"};
  std::string key = "AWS4" + access.secret;
  for (const std::string& part : scope) {
    key = hmac_sha256(key, part);
  }
  const std::string signature = hmac_sha256(
      key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, join(scope, "/"), sha256(request)));
  lines.push_back(fmt::format(
      "Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
      access.key_id, join(scope, "/"), join(names, ";"), to_hex(signature)));
  return lines;
}

}  // namespace ci_driver::store
