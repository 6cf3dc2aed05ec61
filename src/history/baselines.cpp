#include "ci_driver/history/baselines.hpp"

#include <utility>

#include "ci_driver/base/json.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

constexpr int k_baseline_schema = 1;
constexpr const char* k_baseline_file = "baseline.json";

/// Writes a result with its failed tests and its coverage, but no other test, file or path.
void write_slim_result(const results::ResultFolder& stored, const fs::path& folder) {
  results::Result result = stored.result;
  result.observation.reset();
  std::size_t files = 0;
  fs::create_directories(folder);
  for (results::StageResult& stage : result.stages) {
    std::erase_if(stage.cases, [](const results::TestCase& test) {
      return test.outcome != results::Outcome::failed;
    });
    for (const std::string& name : std::exchange(stage.coverage, {})) {
      if (const auto file = stored.file(name)) {
        stage.coverage.push_back(fmt::format("coverage-{}.json", ++files));
        fs::copy_file(*file, folder / stage.coverage.back());
      }
    }
  }
  write_file(folder / results::k_result_file, to_json(result));
}

void write_baseline(const results::Baseline& baseline, const fs::path& folder) {
  remove_tree(folder);
  for (const results::ResultFolder& stored : baseline.results) {
    write_slim_result(stored, folder / slug(stored.result.cell));
  }
  write_file(
      folder / k_baseline_file,
      pretty({{"schema", k_baseline_schema}, {"commit", baseline.commit}, {"run", baseline.run}}));
}

}  // namespace

results::Baseline read_baseline(const fs::path& folder) {
  Strings damaged;
  results::Baseline baseline =
      read_versioned(read_input(folder / k_baseline_file, "the baseline", k_mebibyte),
                     k_baseline_schema, "the baseline", [&](const Json& json) {
                       return results::Baseline{json.at("commit"), json.at("run"),
                                                results::load_results(folder, damaged)};
                     });
  if (!damaged.empty()) {
    throw UserError("{}", damaged.front());
  }
  return baseline;
}

std::optional<Record> Baselines::find() const {
  for (const std::string& scope : m_stores.scopes.readable()) {
    std::optional<Record> record = m_stores.stored->find_newest(k_baseline_record, scope);
    if (!record && m_stores.artifacts) {
      record = m_stores.artifacts->find_newest(k_baseline_record, scope);
    }
    if (record) {
      return record;
    }
  }
  return std::nullopt;
}

std::optional<results::Baseline> Baselines::fetch(const fs::path& folder) const {
  const std::optional<Record> record = find();
  if (!record || !m_stores.fetch(k_baseline_record, {record->artifact}, folder)) {
    return std::nullopt;
  }
  return read_baseline(folder);
}

std::optional<std::string> Baselines::save(const results::Baseline& baseline,
                                           const fs::path& folder) const {
  write_baseline(baseline, folder);
  if (m_stores.stored->save(k_baseline_record, folder, {})) {
    return std::nullopt;
  }
  return artifact_name(k_baseline_record, m_stores.scopes.own);
}

}  // namespace ci_driver::history
