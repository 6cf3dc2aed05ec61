#include "ci_driver/history/record_store.hpp"

#include <algorithm>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"

namespace ci_driver::history {

std::optional<std::vector<Records>> RecordStores::find(const Strings& names, double since) const {
  std::vector<Records> found = stored->find(names, since);
  if (artifacts) {
    std::vector<Records> uploaded = artifacts->find(names, since);
    for (std::size_t i = 0; i < names.size(); ++i) {
      std::ranges::move(uploaded[i], std::back_inserter(found[i]));
    }
  }
  if (stored->is_down() || (artifacts && artifacts->is_down())) {
    return std::nullopt;
  }
  return found;
}

Records RecordStores::find_stored(const std::string& name) const {
  return std::move(stored->find({name}, 0).front());
}

bool RecordStores::fetch(const std::string& name, const RecordChoice& choice,
                         const fs::path& folder) const {
  try {
    if (choice.artifact == 0) {
      return stored->fetch(name, choice, folder);
    }
    if (!artifacts) {
      throw InfraError("there is no GITHUB_TOKEN");
    }
    return artifacts->fetch(name, choice, folder);
  } catch (const std::runtime_error& error) {
    log::warning("cannot fetch {}: {}", name, error.what());
    return false;
  }
}

}  // namespace ci_driver::history
