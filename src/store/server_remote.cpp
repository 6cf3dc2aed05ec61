#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/chrono.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"
#include "remotes.hpp"
#include "s3_replies.hpp"

namespace ci_driver::store {
namespace {

/// The bucket's own region, where the reply says that another was asked.
std::optional<std::string> region_named_by(const http::Response& response) {
  if (!has(std::array{301L, 307L, 400L}, response.status)) {
    return std::nullopt;
  }
  const std::string region =
      value_or(response.headers, "x-amz-bucket-region", parse_s3_error(response.body).region);
  return is_word(region, "-") ? std::optional(region) : std::nullopt;
}

/// "404", or "403: AccessDenied".
std::string status_and_code(const http::Response& response) {
  const std::string code = parse_s3_error(response.body).code;
  return fmt::format("{}{}{}", response.status, code.empty() ? "" : ": ", code);
}

/// Files behind HTTP. Without keys they are only read; with keys, requests are signed for S3.
class Server : public Remote {
public:
  using UrlInRegion = std::function<std::string(const std::string& region)>;

  /// A file's URL is `url`, a slash, `prefix` and its name.
  Server(std::string address, UrlInRegion url, std::string prefix, S3Access access)
      : m_address(std::move(address)),
        m_url(std::move(url)),
        m_prefix(std::move(prefix)),
        m_access(std::move(access)),
        m_region(m_access.region) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Warns if every read was refused, which is known only at the end.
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
  void remove_all(const Strings& names) const override {
    in_parallel(names.size(), http::k_connections, [&](std::size_t i) { remove(names[i]); });
  }

protected:
  [[nodiscard]] const std::string& prefix() const { return m_prefix; }

  /// Sends a request for `target`, which is encoded, and follows a bucket to its own region.
  [[nodiscard]] http::Response request(const std::string& method, const std::string& target,
                                       std::string_view body) const {
    http::Response response = request_in_region(method, target, body);
    if (const auto right_region = region_named_by(response)) {
      move_to(*right_region);
      response = request_in_region(method, target, body);
    }
    return response;
  }

private:
  [[nodiscard]] std::string region() const {
    const std::scoped_lock lock(m_mutex);
    return m_region;
  }

  void move_to(const std::string& region) const {
    const std::scoped_lock lock(m_mutex);
    m_region = region;
  }

  [[nodiscard]] http::Response request_in_region(const std::string& method,
                                                 const std::string& target,
                                                 std::string_view body) const {
    S3Access access = m_access;
    access.region = region();
    http::Request request{.url = m_url(access.region) + target,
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
    const std::string target = "/" + http::encode(m_prefix + name, "/");
    http::Response response = request(method, target, body);
    // A public bucket that may not be listed will not say that a file is missing.
    const bool is_refused = response.status == 403 && !is_writable();
    (is_refused ? m_was_refused : m_was_read) = true;
    if (response.ok()) {
      return std::move(response.body);
    }
    if ((response.status == 404 || is_refused) && method != "PUT" &&
        parse_s3_error(response.body).code != "NoSuchBucket") {
      return std::nullopt;
    }
    throw InfraError("{} {} answered {}", method, http::redact(m_url(region()) + target),
                     status_and_code(response));
  }

  std::string m_address;
  UrlInRegion m_url;
  std::string m_prefix;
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

class WebServer : public Server {
public:
  using Server::Server;

  [[nodiscard]] bool can_list() const override { return false; }
  void list(const std::string& /*folder*/, const std::string& /*after*/,
            const Visitor& /*visit*/) const override {
    refuse_to_list();
  }
  [[nodiscard]] Strings list_folders(const std::string& /*folder*/) const override {
    refuse_to_list();
  }

private:
  [[noreturn]] void refuse_to_list() const {
    throw InfraError("{} is a web server, which cannot be listed", address());
  }
};

/// SeaweedFS skips all the files of a folder when `start-after` is that folder's name. This gives a
/// key that sorts a little earlier.
std::string just_before(std::string key) {
  if (is_digit(key.back()) || is_letter(key.back())) {
    --key.back();
    key += '~';
  }
  return key;
}

class Bucket : public Server {
public:
  using Server::Server;

  void list(const std::string& folder, const std::string& after,
            const Visitor& visit) const override {
    const std::string start = key_prefix_of(folder);
    const std::string last_skipped = prefix() + after;
    if (last_skipped > start && !last_skipped.starts_with(start)) {
      return;
    }
    const auto visit_object = [&](const RemoteFile& object) {
      // Consoles stand in for a folder with an empty object whose key ends with a slash.
      const bool is_wanted = object.name.starts_with(start) && object.name > last_skipped &&
                             !object.name.ends_with('/');
      return !is_wanted ||
             visit({object.name.substr(prefix().size()), object.size, object.modified});
    };
    StringMap query{{"prefix", start}};
    if (last_skipped > start) {
      query["start-after"] = just_before(last_skipped);
    }
    visit_pages(query, [&](const ListingPage& page) {
      return std::ranges::all_of(page.files, visit_object);
    });
  }

  [[nodiscard]] Strings list_folders(const std::string& folder) const override {
    const std::string start = key_prefix_of(folder);
    std::set<std::string> folders;
    visit_pages({{"prefix", start}, {"delimiter", "/"}}, [&](const ListingPage& page) {
      for (const std::string& key : page.folders) {
        if (key.starts_with(start) && key.size() > start.size() + 1) {
          folders.insert(key.substr(start.size(), key.size() - start.size() - 1));
        }
      }
      return true;
    });
    return {folders.begin(), folders.end()};
  }

private:
  [[nodiscard]] std::string key_prefix_of(const std::string& folder) const {
    return folder.empty() ? prefix() : prefix() + folder + "/";
  }

  /// Calls ListObjectsV2 until the listing ends or `visit` returns false.
  void visit_pages(StringMap query, const std::function<bool(const ListingPage&)>& visit) const {
    query["list-type"] = "2";
    while (true) {
      const ListingPage page = fetch_page(query);
      if (!visit(page) || page.next_token.empty()) {
        return;
      }
      if (std::exchange(query["continuation-token"], page.next_token) == page.next_token) {
        throw InfraError("the listing of {} repeats a page", address());
      }
    }
  }

  [[nodiscard]] ListingPage fetch_page(const StringMap& query) const {
    Strings parameters;
    for (const auto& [name, value] : query) {
      parameters.push_back(fmt::format("{}={}", name, http::encode(value)));
    }
    const http::Response response = request("GET", "/?" + join(parameters, "&"), "");
    if (!response.ok()) {
      const bool is_denied = parse_s3_error(response.body).code == "AccessDenied";
      throw InfraError("listing {} answered {}{}", address(), status_and_code(response),
                       is_denied ? "; it needs the permission s3:ListBucket" : "");
    }
    auto page = parse_listing_page(response.body);
    if (!page) {
      throw InfraError("the listing of {} is not as S3 writes one", address());
    }
    return std::move(*page);
  }
};

std::string without_final_slash(std::string_view url) {
  return std::string(url.substr(0, url.find_last_not_of('/') + 1));
}

std::string bucket_url(const std::string& endpoint, const std::string& bucket,
                       const std::string& region) {
  if (!endpoint.empty()) {
    return fmt::format("{}/{}", without_final_slash(endpoint), bucket);
  }
  // Amazon's certificate does not cover a bucket with a dot in its name.
  return has(bucket, '.') ? fmt::format("https://s3.{}.amazonaws.com/{}", region, bucket)
                          : fmt::format("https://{}.s3.{}.amazonaws.com", bucket, region);
}

}  // namespace

std::shared_ptr<const Remote> open_bucket(std::string_view address, S3Access access) {
  const std::string_view place = address.substr(0, address.find('?'));
  for (const std::string& setting : words(address.substr(place.size()), "?&")) {
    (setting.starts_with("region=") ? access.region : access.endpoint) =
        setting.substr(setting.find('=') + 1);
  }
  access.region = access.region.empty() ? "us-east-1" : access.region;
  const std::string path = without_final_slash(place.substr(place.find("//") + 2)) + "/";
  const std::string bucket = path.substr(0, path.find('/'));
  return std::make_shared<Bucket>(
      std::string(place), std::bind_front(bucket_url, access.endpoint, http::encode(bucket)),
      path.substr(bucket.size() + 1), access);
}

std::shared_ptr<const Remote> open_web_server(std::string_view url) {
  return std::make_shared<WebServer>(
      http::redact(url),
      [root = without_final_slash(url)](const std::string& /*region*/) { return root; }, "",
      S3Access());
}

}  // namespace ci_driver::store
