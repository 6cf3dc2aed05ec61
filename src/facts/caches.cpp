#include "caches.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/inputs/cache_aliases.hpp"
#include "ci_driver/plan/fingerprint.hpp"

namespace ci_driver::facts {
namespace {

/// GitHub drops a cache after seven unread days, and warm runners never read theirs.
constexpr Duration k_longest_unread = std::chrono::hours(72);

std::vector<github::CacheEntry> github_caches(const inputs::Services& services, Strings& warnings) {
  try {
    if (services.rest) {
      return services.rest->caches(std::string(plan::k_cache_key_prefix));
    }
    if (!services.store.options().remote) {
      throw InfraError("there is no GITHUB_TOKEN");
    }
  } catch (const InfraError& error) {
    warnings.push_back(fmt::format("GitHub's caches cannot be listed, so each counts as a miss: {}",
                                   error.what()));
  }
  return {};
}

class CacheFinder {
public:
  CacheFinder(const Sources& sources, const inputs::Services& services, Strings& warnings)
      : m_sources(sources),
        m_store(services.store),
        m_scopes(m_store.options().scopes),
        m_listed(sources.context.is_workflow_step ? github_caches(services, warnings)
                                                  : std::vector<github::CacheEntry>()) {}

  [[nodiscard]] plan::CacheState find(const plan::PlannedCell& cell) const {
    const std::string key = plan::cache_key(cell.job, *cell.fingerprint);
    // GitHub would hand a pull request its base branch's cache, which it may not take, before the
    // default branch's. So branches and tags use keys of their own, which must not start with the
    // plain one: GitHub matches a key as a prefix too.
    const bool is_side_branch =
        m_scopes.own != m_scopes.default_branch && !m_scopes.own.starts_with("pull/");
    const std::string own_name = cell.job + "-" + sha256(m_scopes.own).substr(0, 8);
    const std::string own_key = is_side_branch ? plan::cache_key(own_name, *cell.fingerprint) : key;
    const std::string default_ref =
        "refs/heads/" + m_scopes.default_branch.substr(m_scopes.default_branch.find('/') + 1);
    if (const auto* entry = listed(cell, key, default_ref)) {
      return {true, entry->key, seconds_since_1970() - entry->last_used > k_longest_unread.count()};
    }
    if (const auto* entry = listed(cell, own_key, m_sources.ref)) {
      return {true, entry->key};
    }
    return {(m_sources.context.local_store_counts && !m_store.find_here(key).empty()) ||
                !m_store.find_in_remote(key).empty(),
            own_key};
  }

  /// Whether a run of this commit has built it, and stored it under an extended key.
  [[nodiscard]] bool is_built_at(const std::string& commit, const plan::PlannedCell& cell,
                                 const std::string& github_key) const {
    const std::string prefix = plan::extended_key_prefix(cell.job, github_key, commit);
    const std::string alias =
        inputs::alias_key(plan::cache_key(cell.job, *cell.fingerprint), commit);
    return std::ranges::any_of(m_listed,
                               [&](const auto& entry) {
                                 return entry.ref == m_sources.ref && entry.key.starts_with(prefix);
                               }) ||
           !m_store.find_in_remote(alias).empty();
  }

private:
  [[nodiscard]] const github::CacheEntry* listed(const plan::PlannedCell& cell,
                                                 const std::string& key,
                                                 const std::string& ref) const {
    const auto found = std::ranges::find_if(m_listed, [&](const auto& entry) {
      return entry.ref == ref &&
             (entry.key == key || plan::is_extended_key(entry.key, cell.job, *cell.fingerprint));
    });
    return found == m_listed.end() ? nullptr : &*found;
  }

  const Sources& m_sources;
  const store::Store& m_store;
  const Scopes& m_scopes;
  std::vector<github::CacheEntry> m_listed;
};

}  // namespace

void find_caches(const Sources& sources, const inputs::Services& services, const plan::Plan& draft,
                 plan::Facts& facts) {
  const bool is_dispatched_alone = sources.context.is_workflow_step && !facts.selection.empty();
  std::optional<CacheFinder> finder;
  for (const plan::PlannedCell& cell : draft.cells) {
    if (cell.kind == plan::Kind::cache && cell.fingerprint) {
      if (!finder) {
        finder.emplace(sources, services, facts.warnings);
      }
      plan::CacheState& state = facts.caches[cell.id] = finder->find(cell);
      // Any other run takes a runner for it, so that its gate records what the build opened.
      if (is_dispatched_alone && !state.is_stored) {
        state.is_stored = finder->is_built_at(draft.commit, cell, state.github_key);
      }
    }
  }
}

}  // namespace ci_driver::facts
