#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// The file beside a result in which a run that watches everything leaves `AllOpened`.
inline constexpr std::string_view k_opened_file = "opened.json";

/// All that a cell was seen to use of the repository, its declared inputs too.
struct AllOpened {
  OpenedPaths opened = {};
  // These two are as in an `Observation`.
  std::string gap = {};
  bool is_checkout_clean = false;
  std::string commit = {};
  bool has_walked = false;  ///< It walked the whole tree, which `opened` does not show.
};

void save_opened(const AllOpened& all, const fs::path& folder);
/// Nothing if the result has no such file. Throws a UserError if it is damaged.
[[nodiscard]] std::optional<AllOpened> load_opened(const ResultFolder& stored);

}  // namespace ci_driver::results
