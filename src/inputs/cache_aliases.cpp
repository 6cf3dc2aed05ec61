#include "ci_driver/inputs/cache_aliases.hpp"

#include <algorithm>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/store/eviction.hpp"

namespace ci_driver::inputs {
namespace {

constexpr int k_alias_schema = 1;
constexpr const char* k_alias_note = "alias";

std::string alias_to_json(const ExtendedKey& extended) {
  Json json{{"schema", k_alias_schema},
            {"key", extended.key},
            {"fingerprint", extended.fingerprint},
            {"opened", to_json(extended.opened)},
            {"gap", extended.gap},
            {"path", extended.path},
            {"contents", extended.contents}};
  for (const auto& [cell, opened] : extended.by_needs) {
    json["by_needs"][cell] = to_json(opened);
  }
  return compact(json);
}

ExtendedKey alias_from_json(const Json& json) {
  ExtendedKey extended{.key = json.at("key"),
                       .fingerprint = json.at("fingerprint"),
                       .opened = opened_paths_from_json(json.at("opened")),
                       .gap = json.at("gap"),
                       .path = json.at("path"),
                       .contents = json.at("contents")};
  for (const auto& need : json_at(json, "/by_needs").items()) {
    extended.by_needs[need.key()] = opened_paths_from_json(need.value());
  }
  return extended;
}

std::optional<ExtendedKey> read_alias(const store::Entry& alias) {
  try {
    return read_versioned(value_or(alias.notes, k_alias_note), k_alias_schema, alias.key,
                          alias_from_json);
  } catch (const UserError& error) {
    log::warning("{}", error.what());
    return std::nullopt;
  }
}

OpenedPaths all_opened_for(const ExtendedKey& extended) {
  OpenedPaths all = extended.opened;
  for (const auto& [cell, opened] : extended.by_needs) {
    all.add(opened);
  }
  return all;
}

/// What git would store of a file.
std::string state_of_opened_file(const fs::path& file) {
  const fs::file_status status = fs::symlink_status(file);
  if (fs::is_symlink(status)) {
    return "link " + fs::read_symlink(file).string();
  }
  if (!fs::is_regular_file(status)) {
    throw InfraError("{} is no file", file.string());
  }
  const bool is_program = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
  return (is_program ? "program " : "file ") + sha256_of_file(file);
}

/// Leaves out what the build itself has put there, which another checkout lacks.
std::string state_of_listed_folder(const fs::path& folder, const fs::path& product) {
  Strings names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() != k_state_folder &&
        !lies_in(product, entry.path().lexically_normal())) {
      names.push_back(entry.path().filename());
    }
  }
  std::ranges::sort(names);
  return join(names, "/");
}

}  // namespace

std::string contents_digest(const fs::path& workspace, const ExtendedKey& extended) {
  const OpenedPaths all = all_opened_for(extended);
  try {
    Hasher hash;
    for (const std::string& file : all.files) {
      hash.add(file, state_of_opened_file(workspace / file));
    }
    for (const std::string& folder : all.folders) {
      hash.add(folder + "/", state_of_listed_folder(workspace / folder, workspace / extended.path));
    }
    return hash.hex();
  } catch (const std::runtime_error& error) {
    log::debug("cannot read what {} was built from: {}", extended.key, error.what());
    return "";
  }
}

void forget_aliases(const store::Store& store, const OpenedPaths& opened) {
  for (const store::EntryUsage& usage : list(store).entries) {
    const store::Entry& entry = usage.entry;
    if (entry.scope != store.options().scopes.own ||
        !entry.key.starts_with(store::k_alias_prefix)) {
      continue;
    }
    if (const auto alias = read_alias(entry); alias && opened.includes(all_opened_for(*alias))) {
      store.forget(entry.key);
    }
  }
}

std::string alias_key(const std::string& planned_key, const std::string& commit) {
  return fmt::format("{}{}", store::k_alias_prefix,
                     Hasher().add("key", planned_key).add("commit", commit).hex());
}

CacheAliases::CacheAliases(const Services& services, fs::path workspace,
                           const std::string& planned_key, const std::string& commit,
                           const store::Remote* staging)
    : m_store(services.store), m_workspace(std::move(workspace)), m_staging(staging) {
  // A dependant's checkout may lack the opened files, as it does those of a submodule. And another
  // run must not replace the alias that this one's dependants have yet to read.
  if (!services.context.uses_work_tree && !commit.empty()) {
    m_keys.push_back(alias_key(planned_key, commit));
  }
  m_keys.push_back(alias_key(planned_key, ""));
}

std::optional<ExtendedKey> CacheAliases::first_that_holds(
    const std::vector<store::Entry>& aliases) const {
  for (const store::Entry& alias : aliases) {
    auto extended = read_alias(alias);
    const bool is_of_this_commit = alias.key != m_keys.back();
    if (extended &&
        (is_of_this_commit || (!extended->contents.empty() &&
                               extended->contents == contents_digest(m_workspace, *extended)))) {
      return extended;
    }
  }
  return std::nullopt;
}

std::optional<ExtendedKey> CacheAliases::find() const {
  for (const std::string& key : m_keys) {
    auto extended = first_that_holds(m_store.find_here(key));
    if (!extended) {
      extended = first_that_holds(m_store.find_in_remote(key));
    }
    if (!extended && m_staging) {
      extended = first_that_holds(m_store.find_in(*m_staging, key));
    }
    if (extended) {
      return extended;
    }
  }
  return std::nullopt;
}

std::vector<store::Entry> CacheAliases::save(const ExtendedKey& extended) const {
  const TemporaryFolder empty;
  const StringMap notes{{k_alias_note, alias_to_json(extended)}};
  std::vector<store::Entry> aliases;
  aliases.reserve(m_keys.size());
  for (const std::string& key : m_keys) {
    aliases.push_back(m_store.save(key, empty.path(), notes));
  }
  return aliases;
}

}  // namespace ci_driver::inputs
