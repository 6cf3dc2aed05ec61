#include "ci_driver/store/remote.hpp"

#include <fmt/chrono.h>

#include "chunks.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/http/transfer.hpp"

namespace ci_driver::store {
namespace {

class Folder : public Remote {
public:
  explicit Folder(fs::path root) : m_root(std::move(root)) {}

  [[nodiscard]] std::string address() const override { return m_root; }

  [[nodiscard]] std::optional<std::string> get(const std::string& name) const override {
    auto bytes = try_read_file(m_root / name, k_largest_blob);
    if (!bytes && errno != ENOENT) {
      throw Fault("cannot read {}: {}", (m_root / name).string(), errno_text());
    }
    return bytes;
  }

  void put(const std::string& name, std::string_view bytes) const override {
    // Making it all would turn a share that is not mounted into a folder that no other machine
    // sees.
    if (!fs::exists((m_root / "").parent_path().parent_path())) {
      throw Fault("the folder that should hold it is not there");
    }
    write_file(m_root / name, bytes, Durability::checked_by_digest);
  }

  void remove(const std::string& name) const override {
    std::error_code error;
    if (fs::remove(m_root / name, error); error) {
      throw Fault("cannot remove {}: {}", (m_root / name).string(), error.message());
    }
  }

private:
  fs::path m_root;
};

/// A web server, which is only read; or with keys, an S3 bucket.
class Server : public Remote {
public:
  Server(std::string address, std::string url, S3Access access)
      : m_address(std::move(address)), m_url(std::move(url)), m_access(std::move(access)) {}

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
  [[nodiscard]] std::optional<std::string> send(const std::string& method, const std::string& name,
                                                std::string_view body) const {
    http::Request request{.url = m_url + "/" + name,
                          .method = method,
                          .body = body,
                          .follows_redirects = !is_writable()};
    if (is_writable()) {
      request.headers =
          sign_for_s3(m_access, method, request.url, body,
                      fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr))));
    }
    http::Response response = http::send_patiently(request);
    if (response.ok()) {
      return std::move(response.body);
    }
    // A public bucket that may not be listed will not say that a file is missing.
    const bool is_missing = response.status == 404 || (response.status == 403 && !is_writable());
    const std::string code = s3_error_code(response.body);
    if (is_missing && method != "PUT" && code != "NoSuchBucket") {
      return std::nullopt;
    }
    throw Fault("{} {} answered {}{}{}", method, http::redact(request.url), response.status,
                code.empty() ? "" : ": ", code);
  }

  static std::string s3_error_code(std::string_view body) {
    constexpr std::string_view tag = "<Code>";
    const std::size_t start = body.find(tag);
    const std::string_view rest =
        start == std::string_view::npos ? "" : body.substr(start + tag.size());
    return printable(abbreviate(rest.substr(0, rest.find('<')), 60));
  }

  std::string m_address;
  std::string m_url;
  S3Access m_access;
};

std::string without_final_slash(std::string_view url) {
  return std::string(url.substr(0, url.find_last_not_of('/') + 1));
}

std::shared_ptr<const Remote> open_bucket(std::string_view address, S3Access access) {
  const std::string_view place = address.substr(0, address.find('?'));
  for (const std::string& setting : words(address.substr(place.size()), "?&")) {
    (setting.starts_with("region=") ? access.region : access.endpoint) =
        setting.substr(setting.find('=') + 1);
  }
  access.region = access.region.empty() ? "us-east-1" : access.region;
  const std::string path =
      http::encode(without_final_slash(place.substr(place.find("//") + 2)), "/");
  const std::string bucket = path.substr(0, path.find('/'));
  std::string url = fmt::format("{}/{}", without_final_slash(access.endpoint), path);
  // Amazon's certificate does not cover a bucket with a dot in its name.
  if (access.endpoint.empty()) {
    url = has(bucket, '.') ? fmt::format("https://s3.{}.amazonaws.com/{}", access.region, path)
                           : fmt::format("https://{}.s3.{}.amazonaws.com{}", bucket, access.region,
                                         path.substr(bucket.size()));
  }
  return std::make_shared<Server>(std::string(place), url, std::move(access));
}

}  // namespace

std::shared_ptr<const Remote> open_remote(const std::string& address, const S3Access& access) {
  if (address.starts_with('/')) {
    return std::make_shared<Folder>(address);
  }
  if (address.starts_with("s3://")) {
    return open_bucket(address, access);
  }
  return std::make_shared<Server>(http::redact(address), without_final_slash(address), S3Access());
}

}  // namespace ci_driver::store
