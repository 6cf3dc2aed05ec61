#include "ci_driver/results/opened_file.hpp"

#include "ci_driver/base/json.hpp"

namespace ci_driver::results {
namespace {

constexpr int k_opened_schema = 1;
constexpr std::size_t k_largest_opened_file = 256 * k_mebibyte;

}  // namespace

void save_opened(const AllOpened& all, const fs::path& folder) {
  write_file(folder / k_opened_file, pretty({{"schema", k_opened_schema},
                                             {"commit", all.commit},
                                             {"gap", all.gap},
                                             {"clean_checkout", all.is_checkout_clean},
                                             {"walked", all.has_walked},
                                             {"opened", all.opened.files},
                                             {"listed", all.opened.folders}}));
}

std::optional<AllOpened> load_opened(const ResultFolder& stored) {
  const auto file = stored.file(std::string(k_opened_file));
  if (!file) {
    return std::nullopt;
  }
  const std::string bytes = read_input(*file, "the list of opened files", k_largest_opened_file);
  return read_versioned(bytes, k_opened_schema, file->native(), [](const Json& json) {
    return AllOpened{.opened = {json.at("opened").get<OpenedPaths::Paths>(),
                                json.at("listed").get<OpenedPaths::Paths>()},
                     .gap = text_at(json, "gap"),
                     .is_checkout_clean = json.value("clean_checkout", false),
                     .commit = text_at(json, "commit"),
                     .has_walked = json.value("walked", false)};
  });
}

}  // namespace ci_driver::results
