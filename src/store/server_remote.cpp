#include <atomic>
#include <functional>
#include <mutex>

#include <fmt/chrono.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/http/transfer.hpp"
#include "remotes.hpp"

namespace ci_driver::store {
namespace {

/// The text of an element of S3's error document.
std::string s3_error_field(std::string_view body, std::string_view name) {
  const std::string tag = fmt::format("<{}>", name);
  const std::size_t start = body.find(tag);
  const std::string_view rest =
      start == std::string_view::npos ? "" : body.substr(start + tag.size());
  return printable(abbreviate(rest.substr(0, rest.find('<')), 60));
}

/// The bucket's own region, where the reply says that another was asked.
std::optional<std::string> region_named_by(const http::Response& response) {
  const std::string region =
      value_or(response.headers, "x-amz-bucket-region", s3_error_field(response.body, "Region"));
  const bool is_misdirected = has(std::array{301L, 307L, 400L}, response.status);
  return is_misdirected && !region.empty() && is_word(region, "-") ? std::optional(region)
                                                                   : std::nullopt;
}

/// A web server, which is only read; or with keys, an S3 bucket.
class Server : public Remote {
public:
  using UrlInRegion = std::function<std::string(const std::string& region)>;

  Server(std::string address, UrlInRegion url, S3Access access)
      : m_address(std::move(address)),
        m_url(std::move(url)),
        m_access(std::move(access)),
        m_region(m_access.region) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Only now is it known that no read at all was let through.
  ~Server() override {
    if (m_was_refused && !m_was_read) {
      log::write(log::Level::warning, m_refusal);
    }
  }

  [[nodiscard]] std::string address() const override { return m_address; }
  [[nodiscard]] bool is_writable() const override { return !m_access.key_id.empty(); }

  [[nodiscard]] std::optional<std::string> get(const std::string& name) const override {
    return send("GET", name, "");
  }
  void put(const std::string& name, std::string_view bytes) const override {
    std::ignore = send("PUT", name, bytes);
  }
  void remove(const std::string& name) const override { std::ignore = send("DELETE", name, ""); }

private:
  [[nodiscard]] std::string region() const {
    const std::scoped_lock lock(m_mutex);
    return m_region;
  }

  void move_to(const std::string& region) const {
    const std::scoped_lock lock(m_mutex);
    m_region = region;
  }

  [[nodiscard]] http::Response request(const std::string& method, const std::string& name,
                                       std::string_view body) const {
    S3Access access = m_access;
    access.region = region();
    http::Request request{.url = m_url(access.region) + "/" + name,
                          .method = method,
                          .body = body,
                          .follows_redirects = !is_writable()};
    if (is_writable()) {
      request.headers =
          sign_for_s3(access, method, request.url, body,
                      fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr))));
    }
    return http::send_with_retries(request);
  }

  [[nodiscard]] std::optional<std::string> send(const std::string& method, const std::string& name,
                                                std::string_view body) const {
    http::Response response = request(method, name, body);
    if (const auto right_region = region_named_by(response)) {
      move_to(*right_region);
      response = request(method, name, body);
    }
    // A public bucket that may not be listed will not say that a file is missing.
    const bool is_refused = response.status == 403 && !is_writable();
    (is_refused ? m_was_refused : m_was_read) = true;
    if (response.ok()) {
      return std::move(response.body);
    }
    const std::string code = s3_error_field(response.body, "Code");
    if ((response.status == 404 || is_refused) && method != "PUT" && code != "NoSuchBucket") {
      return std::nullopt;
    }
    throw InfraError("{} {} answered {}{}{}", method, http::redact(m_url(region()) + "/" + name),
                     response.status, code.empty() ? "" : ": ", code);
  }

  std::string m_address;
  UrlInRegion m_url;
  S3Access m_access;
  std::string m_refusal = fmt::format(
      "the store {} answered 403 to every read without keys; if it is private, jobs without keys "
      "build its caches anew",
      m_address);
  mutable std::mutex m_mutex;
  mutable std::string m_region;
  mutable std::atomic<bool> m_was_refused = false;
  mutable std::atomic<bool> m_was_read = false;
};

std::string without_final_slash(std::string_view url) {
  return std::string(url.substr(0, url.find_last_not_of('/') + 1));
}

/// `path` is `BUCKET/PREFIX`.
std::string bucket_url(const std::string& endpoint, const std::string& path,
                       const std::string& region) {
  if (!endpoint.empty()) {
    return fmt::format("{}/{}", without_final_slash(endpoint), path);
  }
  // Amazon's certificate does not cover a bucket with a dot in its name.
  const std::string bucket = path.substr(0, path.find('/'));
  return has(bucket, '.') ? fmt::format("https://s3.{}.amazonaws.com/{}", region, path)
                          : fmt::format("https://{}.s3.{}.amazonaws.com{}", bucket, region,
                                        path.substr(bucket.size()));
}

}  // namespace

std::shared_ptr<const Remote> open_bucket(std::string_view address, S3Access access) {
  const std::string_view place = address.substr(0, address.find('?'));
  for (const std::string& setting : words(address.substr(place.size()), "?&")) {
    (setting.starts_with("region=") ? access.region : access.endpoint) =
        setting.substr(setting.find('=') + 1);
  }
  access.region = access.region.empty() ? "us-east-1" : access.region;
  const std::string path =
      http::encode(without_final_slash(place.substr(place.find("//") + 2)), "/");
  return std::make_shared<Server>(std::string(place),
                                  std::bind_front(bucket_url, access.endpoint, path), access);
}

std::shared_ptr<const Remote> open_web_server(std::string_view url) {
  return std::make_shared<Server>(
      http::redact(url),
      [root = without_final_slash(url)](const std::string& /*region*/) { return root; },
      S3Access());
}

}  // namespace ci_driver::store
