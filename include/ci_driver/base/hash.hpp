#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace ci_driver {

/// Computes a SHA-256 digest piece by piece.
class Hasher {
public:
  Hasher();
  Hasher(Hasher&&) noexcept;
  Hasher& operator=(Hasher&&) noexcept;
  ~Hasher();

  Hasher& add_bytes(std::string_view bytes);
  /// Adds a named value, framed so that no two sequences of fields give the same bytes.
  Hasher& add(std::string_view name, std::string_view value);
  /// The digest of all that was added so far, in lower-case hex.
  [[nodiscard]] std::string hex() const;

private:
  struct State;
  std::unique_ptr<State> m_state;
};

[[nodiscard]] std::string sha256(std::string_view bytes);

/// Returns the digest as raw bytes, not as hex.
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view message);
[[nodiscard]] std::string to_hex(std::string_view bytes);

}  // namespace ci_driver
