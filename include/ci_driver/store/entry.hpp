#pragma once

#include <cstdint>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::store {

/// The scope of all that is stored outside Actions.
inline constexpr std::string_view k_local_scope = "local";

/// Whose entries a reader accepts.
struct Scopes {
  std::string own;    ///< Where it writes: `branch/NAME`, `pull/OWNER/REPO/N` or `local`.
  std::string trunk;  ///< The default branch's.

  [[nodiscard]] Strings readable() const {
    return own == trunk ? Strings{own} : Strings{own, trunk};
  }
};

/// A stored tree: the digests of its blobs, and whose it is.
struct Entry {
  std::string key;
  std::string scope;
  double saved = 0;               ///< Seconds since 1970.
  std::uint64_t size = 0;         ///< Of its files.
  std::uint64_t stored_size = 0;  ///< Of its blobs.
  std::string index = {};         ///< The blob that lists the tree.
  Strings chunks = {};            ///< The blobs that hold its files' bytes, end to end.
  StringMap notes = {};           ///< For whoever saved it.

  [[nodiscard]] Strings blobs() const;
};

/// Stored bytes are not what their digest or their format says.
class Damaged : public Fault {
public:
  using Fault::Fault;
};

[[nodiscard]] std::string to_json(const Entry& entry);
/// Throws Damaged; or a plain Fault for the entry of a later version.
[[nodiscard]] Entry entry_from_json(std::string_view bytes);

/// A key or a scope as one safe word of a path. No two texts share one.
[[nodiscard]] std::string path_word(std::string_view text);

}  // namespace ci_driver::store
