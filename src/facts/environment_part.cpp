#include "ci_driver/facts/environment_part.hpp"

#include <random>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/hash.hpp"

namespace ci_driver::facts {
namespace {

constexpr std::size_t k_environment_key_digits = 64;

/// Only its owner may read a key, so users who share a home each have one.
fs::path environment_key_file(const fs::path& home) {
  return home / fmt::format("environment-{}.key", ::geteuid());
}

std::optional<std::string> read_environment_key(const fs::path& home) {
  auto key = try_read_file(environment_key_file(home), k_environment_key_digits);
  return key && is_hex(*key, k_environment_key_digits) ? key : std::nullopt;
}

}  // namespace

void ensure_environment_key(const fs::path& home) {
  if (read_environment_key(home)) {
    return;
  }
  std::random_device source;
  std::string key;
  while (key.size() < k_environment_key_digits) {
    key += fmt::format("{:08x}", source());
  }
  AtomicFile file(environment_key_file(home));
  ::fchmod(file.fd(), S_IRUSR | S_IWUSR);
  file.write(key);
  file.commit(Durability::checked_by_digest);
}

std::optional<FingerprintPart> list_environment(const fs::path& home, const StringMap& inherited,
                                                Blobs& blobs) {
  const auto key = read_environment_key(home);
  if (!key) {
    return std::nullopt;
  }
  Listing variables;
  for (const auto& [name, value] : inherited) {
    // The listing keeps only 64 bits of this, so it needs no HMAC, which is slow to set up.
    variables.add(name, Hasher().add("key", *key).add(name, value).hex());
  }
  return FingerprintPart{PartKind::environment, sha256(*key).substr(0, 8), variables.save(blobs)};
}

}  // namespace ci_driver::facts
