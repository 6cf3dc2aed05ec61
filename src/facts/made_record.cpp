#include "made_record.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ignored_files.hpp"

namespace ci_driver::facts {
namespace {

constexpr int k_made_record_schema = 1;

fs::path made_record_file(const fs::path& workspace) {
  return workspace / k_state_folder / "made-inputs.json";
}

MadeRecord made_record_from(const Json& json) {
  MadeRecord record{{}, json.at("leftovers").get<StringMap>()};
  for (const auto& [path, entry] : json.at("ignored").items()) {
    record.ignored[path] = {entry.at("id").get<std::string>(), entry.at("before").get<StringMap>()};
  }
  return record;
}

}  // namespace

MadeRecord MadeRecord::load(const fs::path& workspace) {
  const fs::path file = made_record_file(workspace);
  try {
    if (const auto bytes = try_read_file(file)) {
      return read_versioned(*bytes, k_made_record_schema, file.string(), made_record_from);
    }
  } catch (const UserError& error) {
    log::debug("{}", error.what());
  }
  return {};
}

void MadeRecord::save(const fs::path& workspace) const {
  std::map<std::string, Json> entries;
  for (const auto& [path, entry] : ignored) {
    entries[path] = {{"id", entry.id}, {"before", entry.before}};
  }
  write_file(
      made_record_file(workspace),
      pretty({{"schema", k_made_record_schema}, {"ignored", entries}, {"leftovers", leftovers}}));
}

std::string MadeRecord::id_before(const matrix::Matrix& matrix, std::size_t cell,
                                  const std::string& path, const std::string& id) const {
  const auto entry = ignored.find(path);
  if (entry == ignored.end() || entry->second.id != id) {
    return id;
  }
  for (const matrix::Cell* maker : with_needs(matrix, cell)) {
    if (entry->second.before.contains(maker->job->name)) {
      return entry->second.before.at(maker->job->name);
    }
  }
  return id;
}

}  // namespace ci_driver::facts
