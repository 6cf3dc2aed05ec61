#include "ci_driver/http/client.hpp"

#include <array>
#include <exception>

#include <curl/curl.h>
#include <nss.h>
#include <openssl/crypto.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/shared_library.hpp"

namespace ci_driver::http {
namespace {

constexpr std::size_t k_largest_body = 64 * k_mebibyte;

using CurlHandle = Handle<CURL, curl_easy_cleanup>;

/// The binary may run on another distribution than the one that built its libraries.
struct Library {
  Library() {
    // The host's OpenSSL settings and name service modules are for the host's own libraries.
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    if (is_statically_linked()) {
      __nss_configure_lookup("hosts", "files dns");
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (const char* path :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      certificates = !certificates && size_or_zero(path) > 0 ? path : certificates;
    }
  }

  const char* certificates = nullptr;
};

Options& current_options() {
  static Options instance;
  return instance;
}

struct Transfer {
  const Request& request;
  Response response = {};
  std::exception_ptr failure = {};  ///< No exception may pass through C.
};

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.request.sink && transfer.response.ok()) {
      transfer.request.sink(transfer.response, {data, size});
    } else if (transfer.response.body.append(data, size).size() > k_largest_body) {
      throw InfraError("the reply from {} is too large", redact(transfer.request.url));
    }
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& [status, headers, body] = static_cast<Transfer*>(context)->response;
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    headers.clear();
    status = static_cast<long>(parse_unsigned(line.substr(line.find(' ') + 1, 3)).value_or(0));
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    headers[lower_ascii(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return size;
}

int on_progress(void* context, curl_off_t /*total*/, curl_off_t /*now*/, curl_off_t /*up_total*/,
                curl_off_t /*up_now*/) {
  try {
    throw_if_interrupted();
    return 0;
  } catch (const Interrupted&) {
    static_cast<Transfer*>(context)->failure = std::current_exception();
    return 1;
  }
}

}  // namespace

void configure(Options options) {
  current_options() = std::move(options);
}

Response send(const Request& request) {
  static const Library library;
  // A handle keeps its connections, so each thread's requests share them.
  thread_local const CurlHandle handle(curl_easy_init());
  curl_easy_reset(handle.get());
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(handle.get(), option, value);
  };

  Strings lines = request.headers;
  lines.emplace_back("Expect:");  // Otherwise a large body waits for `100 Continue`.
  std::vector<curl_slist> headers(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    headers[i] = {lines[i].data(), i + 1 < lines.size() ? &headers[i + 1] : nullptr};
  }
  Transfer transfer{request};
  transfer.response.status = request.url.starts_with("file://") ? 200 : 0;
  std::array<char, CURL_ERROR_SIZE> detail{};
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_HTTPHEADER, headers.data());
  set(CURLOPT_USERAGENT, "ci-driver");
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method != "GET" && request.method != "DELETE") {
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  set(CURLOPT_PROTOCOLS_STR, "http,https,file");
  set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(CURLOPT_SOCKS5_AUTH, CURLAUTH_BASIC);
  set(CURLOPT_CAINFO,
      current_options().ca_file ? current_options().ca_file->c_str() : library.certificates);
  if (const auto& folder = current_options().ca_folder) {
    set(CURLOPT_CAPATH, folder->c_str());
  }
  set(CURLOPT_BUFFERSIZE, 256L << 10U);
  set(CURLOPT_FOLLOWLOCATION, request.follows_redirects ? 1L : 0L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 60L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count() * 1000));
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(handle.get());
  if (transfer.failure) {
    std::rethrow_exception(transfer.failure);
  }
  if (code != CURLE_OK) {
    throw InfraError("cannot reach {}: {}", redact(request.url),
                     detail[0] != '\0' ? detail.data() : curl_easy_strerror(code));
  }
  return std::move(transfer.response);
}

std::string redact(std::string_view url) {
  std::string shown(url.substr(0, url.find_first_of("?#")));
  const std::size_t host = shown.find("//") + 2;
  if (const std::size_t at = shown.find('@', host); at < shown.find('/', host)) {
    shown.erase(host, at + 1 - host);
  }
  return shown;
}

std::string encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    encoded += is_word({&c, 1}, "-._~") || has(kept, c)
                   ? std::string(1, c)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace ci_driver::http
