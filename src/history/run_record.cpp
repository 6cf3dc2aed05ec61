#include "run_record.hpp"

#include "ci_driver/base/json.hpp"
#include "layout.hpp"

namespace ci_driver::history {
namespace {

/// Version 1 knew only the records of attempts, and leaves out any of a later version.
constexpr int k_run_schema = 2;

}  // namespace

bool is_run_record(std::string_view name) {
  static const std::string k_label = cell_label(k_run_cell);
  return label_in_name(name).starts_with(k_label);
}

std::string encode_run(const analysis::RunRecord& run) {
  Json jobs = Json::array();
  for (const auto& [cell, runner, queue_seconds, is_lost] : run.jobs) {
    jobs.push_back(
        {{"cell", cell}, {"runner", runner}, {"queue_seconds", queue_seconds}, {"lost", is_lost}});
  }
  return compact({{"schema", k_run_schema},
                  {"time", run.time},
                  {"run", run.run},
                  {"run_attempt", run.run_attempt},
                  {"spared", run.spared},
                  {"jobs", std::move(jobs)}}) +
         "\n";
}

analysis::RunRecord decode_run(std::string_view bytes) {
  return read_versioned(bytes, k_run_schema, "the record of a run", [](const Json& json) {
    analysis::RunRecord run{json.at("time"), json.at("run"), json.at("run_attempt"),
                            json.at("spared")};
    for (const Json& job : json.at("jobs")) {
      run.jobs.push_back(
          {job.at("cell"), job.at("runner"), job.at("queue_seconds"), job.at("lost")});
    }
    return run;
  });
}

}  // namespace ci_driver::history
