#include "ci_driver/report/baseline.hpp"

#include <span>

#include "ci_driver/base/json.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::report {
namespace {

constexpr int k_schema = 1;
constexpr const char* k_file = "baseline.json";

void write_slim(const results::ResultFolder& stored, const fs::path& folder) {
  results::Result result = stored.result;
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

}  // namespace

void write_baseline(const Verdict& verdict, std::uint64_t run, const Baseline* earlier,
                    const fs::path& folder) {
  remove_tree(folder);
  for (const Row& row : verdict.rows) {
    const bool is_telling = row.stored && !row.stored->result.partial &&
                            row.stored->result.status <= results::Status::failed;
    const results::ResultFolder* kept = is_telling ? &*row.stored : nullptr;
    for (const results::ResultFolder& old : earlier && !kept
                                                ? std::span(earlier->results)
                                                : std::span<const results::ResultFolder>()) {
      kept = old.result.cell == row.cell.id ? &old : kept;
    }
    if (kept) {
      write_slim(*kept, folder / slug(row.cell.id));
    }
  }
  write_file(folder / k_file,
             pretty({{"schema", k_schema}, {"commit", verdict.commit}, {"run", run}}));
}

Baseline read_baseline(const fs::path& folder) {
  Strings damaged;
  Baseline baseline = read_versioned(read_input(folder / k_file, "the baseline", k_mebibyte),
                                     k_schema, "the baseline", [&](const Json& json) {
                                       return Baseline{json.at("commit"), json.at("run"),
                                                       results::load_results(folder, damaged)};
                                     });
  if (!damaged.empty()) {
    throw UserError("{}", damaged.front());
  }
  return baseline;
}

}  // namespace ci_driver::report
