#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::store {

struct RemoteFile {
  std::string name;  ///< From the remote's root.
  std::uint64_t size = 0;
  double modified = 0;  ///< Seconds since 1970, by the clock of the server that holds the file.

  bool operator==(const RemoteFile&) const = default;
};

/// Named files that many machines share: a folder, an S3 bucket or a web server. The functions may
/// be called from several threads. They throw an InfraError after a few tries, or Interrupted.
///
/// Names and folders start at the remote's root, have `/` between their parts, and none at an end.
class Remote {
public:
  /// Returns whether the listing should go on.
  using Visitor = std::function<bool(const RemoteFile&)>;

  virtual ~Remote() = default;

  /// The address for messages, without any secret.
  [[nodiscard]] virtual std::string address() const = 0;
  [[nodiscard]] virtual bool is_writable() const { return true; }
  /// False for a web server. A bucket may still deny a listing.
  [[nodiscard]] virtual bool can_list() const { return true; }

  /// Returns nothing if there is no such file.
  [[nodiscard]] virtual std::optional<std::string> get(const std::string& name) const = 0;
  /// Writes a file, which appears whole or not at all.
  virtual void put(const std::string& name, std::string_view bytes) const = 0;
  /// Removes a file, if it is there.
  virtual void remove(const std::string& name) const = 0;
  /// Removes many files, in no particular order, and the folders that this leaves empty.
  virtual void remove_all(const Strings& names) const = 0;

  /// Visits the files anywhere below `folder` whose names sort after `after`, in bytewise order.
  /// It asks for each part of the listing only when it gets there, so stopping early is cheap.
  /// SeaweedFS puts `a/x` before `a-b` and `a.b`, so rely on the order only where no folder's name
  /// is the start of its neighbour's.
  virtual void list(const std::string& folder, const std::string& after,
                    const Visitor& visit) const = 0;
  /// The folders directly in `folder`, sorted, each by the last part of its name. Some may be
  /// empty.
  [[nodiscard]] virtual Strings list_folders(const std::string& folder) const = 0;
  /// The files directly in `folder` that `put` is writing, or was writing when it was killed.
  /// `list` leaves them out.
  [[nodiscard]] virtual std::vector<RemoteFile> list_half_written(
      const std::string& /*folder*/) const {
    return {};
  }

  /// Throws an InfraError if the remote itself has gone, as a share that is not mounted has, since
  /// a miss then proves nothing. `note` is a local file in which it may remember what it saw.
  virtual void check_presence(const fs::path& /*note*/) const {}
};

struct S3Access {
  std::string endpoint = {};  ///< Empty for Amazon's.
  std::string region = {};
  std::string key_id = {};  ///< Empty to read without signing.
  std::string secret = {};
  std::string session_token = {};
};

/// Opens `s3://BUCKET/PREFIX`, an `https://` URL or an absolute folder, without any request.
[[nodiscard]] std::shared_ptr<const Remote> open_remote(const std::string& address,
                                                        const S3Access& access = {});

/// Returns the headers that sign a request by AWS's Signature Version 4. The path and the query of
/// `url` must be encoded as by `http::encode`. `time` is as in `20130524T000000Z`.
[[nodiscard]] Strings sign_for_s3(const S3Access& access, std::string_view method,
                                  std::string_view url, std::string_view body,
                                  const std::string& time);

}  // namespace ci_driver::store
