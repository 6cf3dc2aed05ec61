#include "gc_notes.hpp"

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/core/scopes.hpp"
#include "ci_driver/store/entry.hpp"
#include "remote_entries.hpp"

namespace ci_driver::store {
namespace {

constexpr int k_note_schema = 1;
constexpr const char* k_stamps_folder = "gc/v1/stamps";
constexpr std::string_view k_all_scopes_stamp = "all.json";

std::string unused_blobs_name(const std::string& scope_folder) {
  return fmt::format("gc/v1/unused/{}.json", scope_folder);
}

template <typename Note>
std::optional<Note> read_note(const Remote& remote, const std::string& name,
                              Note (*from_json)(const Json&)) {
  const auto bytes = remote.get(name);
  try {
    return bytes ? std::optional(read_versioned(*bytes, k_note_schema, name, from_json))
                 : std::nullopt;
  } catch (const UserError& error) {
    log::debug("{}", error.what());
    return std::nullopt;
  }
}

}  // namespace

std::string stamp_name(const std::string& project, const std::optional<std::string>& only_scope) {
  return fmt::format(
      "{}/{}/{}", k_stamps_folder, path_word(project),
      only_scope ? path_word(*only_scope) + ".json" : std::string(k_all_scopes_stamp));
}

bool has_trusted_age(std::string_view name) {
  return last_part_of(name) == k_all_scopes_stamp ||
         last_part_of(name) == fmt::format("{}.json", k_local_scope);
}

std::vector<RemoteFile> list_stamps(const Remote& remote) {
  return files_below(remote, k_stamps_folder);
}

std::optional<GcStamp> read_stamp(const Remote& remote, const std::string& name) {
  return read_note<GcStamp>(remote, name, [](const Json& json) {
    return GcStamp{json.at("started"), Duration(json.at("max_age").get<double>()),
                   json.at("first_scope"), json.at("ran_out_of_time")};
  });
}

void write_stamp(const Remote& remote, const std::string& name, const GcStamp& stamp) {
  remote.put(name, pretty({{"schema", k_note_schema},
                           {"started", stamp.started},
                           {"max_age", stamp.max_age.count()},
                           {"first_scope", stamp.first_scope},
                           {"ran_out_of_time", stamp.ran_out_of_time}}));
}

UnusedBlobs read_unused_blobs(const Remote& remote, const std::string& scope_folder) {
  return read_note<UnusedBlobs>(
             remote, unused_blobs_name(scope_folder),
             [](const Json& json) { return json.at("blobs").get<UnusedBlobs>(); })
      .value_or(UnusedBlobs());
}

void write_unused_blobs(const Remote& remote, const std::string& scope_folder,
                        const UnusedBlobs& unused) {
  if (unused.empty()) {
    remote.remove(unused_blobs_name(scope_folder));
  } else {
    remote.put(unused_blobs_name(scope_folder),
               compact({{"schema", k_note_schema}, {"blobs", unused}}));
  }
}

}  // namespace ci_driver::store
