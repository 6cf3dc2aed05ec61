#pragma once

#include <optional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/core/fingerprint.hpp"
#include "ci_driver/core/listing.hpp"

/// The part of a fingerprint that lists a local run's inherited variables. A value may be a secret,
/// and a record may go to a shared store, where a plain digest would confirm a guess. So values are
/// digested with a random key that never leaves `CI_DRIVER_HOME`.
namespace ci_driver::facts {

/// Makes the key in `home` if there is none. Throws an InfraError.
void ensure_environment_key(const fs::path& home);

/// Nothing if `home` has no key.
[[nodiscard]] std::optional<FingerprintPart> list_environment(const fs::path& home,
                                                              const StringMap& inherited,
                                                              Blobs& blobs);

}  // namespace ci_driver::facts
