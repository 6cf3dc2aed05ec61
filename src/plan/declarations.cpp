#include "ci_driver/plan/declarations.hpp"

#include <algorithm>
#include <iterator>

#include "ci_driver/base/json.hpp"
#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::plan {
namespace {

std::optional<Strings> optional_list(const Json& object, const char* key) {
  return object.contains(key) ? std::optional(object.at(key).get<Strings>()) : std::nullopt;
}

}  // namespace

const Declarations::Job* Declarations::job_of(const CellId& cell) const {
  const auto found = jobs.find(CellId(cell.job(), cell.platform()).text());
  return found == jobs.end() ? nullptr : &found->second;
}

Strings own_files_of(const matrix::Matrix& matrix, const std::optional<std::string>& matrix_file) {
  Strings files{workflow_file(matrix), workflow_file(matrix, "report")};
  for (const auto& platform : matrix.platforms) {
    files.push_back(workflow_file(matrix, platform->name));
  }
  for (std::string& file : files) {
    file.insert(0, ".github/workflows/");
  }
  if (matrix_file) {
    files.push_back(*matrix_file);
  }
  return files;
}

Declarations declarations_of(const matrix::Matrix& matrix,
                             const std::optional<std::string>& matrix_file) {
  Declarations declarations{.ignore = matrix.ignore.texts()};
  declarations.own_files = own_files_of(matrix, matrix_file);
  for (const auto& area : matrix.areas) {
    declarations.areas[area.name] = area.value.texts();
  }
  for (const auto& job : matrix.jobs) {
    Declarations::Job& declared = declarations.jobs[CellId(job->name, job->platform->name).text()];
    declared.not_inputs = job->not_inputs.texts();
    if (job->is_cache()) {
      declared.key = job->cache().key.texts();
    } else if (job->areas) {
      declared.areas = values_of(*job->areas);
    }
  }
  return declarations;
}

Json to_json(const Declarations& declarations) {
  Json jobs = Json::object();
  for (const auto& [name, job] : declarations.jobs) {
    Json& json = jobs[name] = Json::object();
    if (job.areas) {
      json["areas"] = *job.areas;
    }
    if (job.key) {
      json["key"] = *job.key;
    }
    put_if_set(json, "not_inputs", job.not_inputs);
  }
  return {{"ignore", declarations.ignore},
          {"areas", declarations.areas},
          {"jobs", jobs},
          {"own_files", declarations.own_files}};
}

Declarations declarations_from_json(const Json& json) {
  Declarations declarations;
  if (json.is_null()) {
    return declarations;
  }
  json.at("ignore").get_to(declarations.ignore);
  json.at("areas").get_to(declarations.areas);
  declarations.own_files = json.value("own_files", Strings());
  for (const auto& entry : json.at("jobs").items()) {
    const Json& job = entry.value();
    declarations.jobs[entry.key()] = {optional_list(job, "areas"), optional_list(job, "key"),
                                      job.value("not_inputs", Strings())};
  }
  return declarations;
}

}  // namespace ci_driver::plan
