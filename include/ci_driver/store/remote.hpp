#pragma once

#include <memory>
#include <optional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::store {

/// A place that holds named files for many machines. Its functions may be called from several
/// threads, and throw an InfraError once their few tries are spent, or Interrupted.
class Remote {
public:
  virtual ~Remote() = default;

  /// For messages: it holds no secret.
  [[nodiscard]] virtual std::string address() const = 0;
  [[nodiscard]] virtual bool is_writable() const { return true; }
  /// Nothing if there is no such file.
  [[nodiscard]] virtual std::optional<std::string> get(const std::string& name) const = 0;
  /// The file appears whole or not at all.
  virtual void put(const std::string& name, std::string_view bytes) const = 0;
  virtual void remove(const std::string& name) const = 0;
  /// Throws an InfraError if the place itself has gone, so that a miss says nothing. It may
  /// remember what it saw in `note`, a file of this machine.
  virtual void check_presence(const fs::path& /*note*/) const {}
};

struct S3Access {
  std::string endpoint = {};  ///< Empty for Amazon's.
  std::string region = {};
  std::string key_id = {};  ///< Empty to read without signing.
  std::string secret = {};
  std::string session_token = {};
};

/// `s3://BUCKET/PREFIX`, an `https://` URL, or an absolute folder. It makes no request.
[[nodiscard]] std::shared_ptr<const Remote> open_remote(const std::string& address,
                                                        const S3Access& access = {});

/// The headers that sign a request to `url`, which has no query, by AWS's Signature Version 4.
/// `time` is as in `20130524T000000Z`.
[[nodiscard]] Strings sign_for_s3(const S3Access& access, std::string_view method,
                                  std::string_view url, std::string_view body,
                                  const std::string& time);

}  // namespace ci_driver::store
