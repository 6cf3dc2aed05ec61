#include "secret_names.hpp"

namespace ci_driver::run {

Strings secret_names(const matrix::Matrix& matrix, const StringMap& env) {
  Strings names{"GITHUB_TOKEN",          "GH_TOKEN",
                "ACTIONS_RUNTIME_TOKEN", "AWS_ACCESS_KEY_ID",
                "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"};
  for (const auto& [name, value] : env) {
    if (name.starts_with("CI_DRIVER_") &&
        (contains(name, "TOKEN") || contains(name, "SECRET") || contains(name, "KEY"))) {
      names.push_back(name);
    }
  }
  for (const auto& job : matrix.jobs) {
    std::ranges::move(values_of(job->secrets), std::back_inserter(names));
  }
  return names;
}

}  // namespace ci_driver::run
