#include "ci_driver/run/earlier_passes.hpp"

namespace ci_driver::run {

std::optional<results::ResultFolder> pass_in(const fs::path& folder,
                                             const plan::PlannedCell& planned) {
  Strings damaged;
  for (results::ResultFolder& stored : results::load_results(folder, damaged)) {
    if (stored.result.cell == planned.id && stored.result.fingerprint == planned.fingerprint &&
        stored.result.status == results::Status::passed) {
      return std::move(stored);
    }
  }
  return std::nullopt;
}

}  // namespace ci_driver::run
