#include "ci_driver/results/load_pass.hpp"

namespace ci_driver::results {

std::optional<ResultFolder> load_pass(const fs::path& folder, const std::string& cell,
                                      const std::optional<std::string>& fingerprint) {
  Strings damaged;
  for (ResultFolder& stored : load_results(folder, damaged)) {
    const Result& result = stored.result;
    if (result.cell == cell && result.status == Status::passed &&
        (result.is_of(fingerprint) || (!result.key.empty() && result.key == fingerprint))) {
      return std::move(stored);
    }
  }
  return std::nullopt;
}

}  // namespace ci_driver::results
