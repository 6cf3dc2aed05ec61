#include "nearest_pass.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::facts {
namespace {

using history::Attempt;

// `plan` searches for every cell that is to run, so the cells of a matrix share one allowance.
constexpr std::size_t k_candidates_for_all_cells = 64;
constexpr std::size_t k_fewest_candidates = 2;
constexpr std::size_t k_most_candidates = 16;

constexpr std::size_t k_most_ancestors = 100;
constexpr std::size_t k_most_attempts_of_one_fingerprint = 32;

history::RecordRef record_of(const Attempt& attempt) {
  return {attempt.scope, attempt.record, attempt.fingerprint};
}

plan::PastAttempt past_attempt_of(const Attempt& attempt) {
  return {.time = attempt.ended(),
          .run = attempt.run,
          .id = attempt.id(),
          .fingerprint = attempt.fingerprint.digest,
          .commit = attempt.commit,
          .scope = attempt.scope,
          .runner = attempt.runner};
}

/// HEAD and its ancestors, breadth first. It includes the parents that a shallow clone only names.
Strings read_ancestors(const fs::path& workspace) {
  const auto repository = git::Repository::open(workspace);
  const auto head = repository ? repository->commit("HEAD") : std::nullopt;
  if (!head) {
    return {};
  }
  Strings commits{head->id};
  for (std::size_t i = 0; i < commits.size() && commits.size() < k_most_ancestors; ++i) {
    if (const auto commit = repository->commit(commits[i])) {
      for (const std::string& parent : commit->parents) {
        add_unique(commits, parent);
      }
    }
  }
  return commits;
}

}  // namespace

/// The state of the search for one cell.
struct NearestPassFinder::Search {
  std::size_t cell;
  const plan::PlannedCell& planned;
  Strings considered = {};  ///< Fingerprints.
  bool has_attempts = false;
  std::optional<Attempt> latest = {};  ///< The attempt whose installed packages count as today's.
  std::optional<Attempt> failure = {};
  std::string why_not_reusable = {};
  std::optional<Attempt> nearest = {};
  Differences differences = {};
  /// Of `differences`. There is no limit while `nearest` is no pass that could be compared.
  std::size_t distance = k_no_limit;
};

NearestPassFinder::NearestPassFinder(history::History& history, const plan::Plan& plan,
                                     plan::FingerprintLister& lister,
                                     std::optional<FingerprintPart> environment, fs::path workspace)
    : m_history(history),
      m_plan(plan),
      m_lister(lister),
      m_environment(std::move(environment)),
      m_workspace(std::move(workspace)),
      m_candidates(std::clamp(k_candidates_for_all_cells / plan.cells.size(), k_fewest_candidates,
                              k_most_candidates)),
      m_reader(lister.blobs()) {}

plan::CellHistory NearestPassFinder::find(std::size_t cell) {
  return conclude(search(cell));
}

plan::CellHistory NearestPassFinder::find_with_latest_packages(std::size_t cell) {
  Search found = search(cell);
  if (found.nearest && !found.latest) {
    for (const history::RecordRef& record : m_history.latest(Strings{found.planned.id}, 1)) {
      found.latest = m_history.read(record);
    }
  }
  return conclude(std::move(found));
}

NearestPassFinder::Search NearestPassFinder::search(std::size_t cell) {
  Search search{cell, m_plan.cells[cell]};
  const std::string& id = search.planned.id;
  consider_same_fingerprint(search);
  if (search.nearest) {
    return search;
  }
  const Records latest_passes = m_history.latest_passes(id, m_candidates);
  consider_other_fingerprints(latest_passes, search);
  const bool has_older_passes = latest_passes.size() >= m_candidates;
  const bool is_at_head = search.nearest && search.nearest->commit == m_plan.commit;
  if (search.distance > 1 && has_older_passes && !is_at_head) {
    consider_other_fingerprints(m_history.passes_at(id, recent_commits(), m_candidates / 2),
                                search);
  }
  search.has_attempts =
      search.has_attempts || search.nearest || !m_history.latest(Strings{id}, 1).empty();
  return search;
}

/// Only each scope's latest pass of the fingerprint counts, since it replaced the earlier ones in
/// the store. Of those, the nearest is one that had the same inherited variables.
void NearestPassFinder::consider_same_fingerprint(Search& search) {
  const std::string digest = search.planned.fingerprint.value_or("");
  const Fingerprint now = with_environment({digest});
  Strings scopes_with_a_pass;
  for (const history::RecordRef& record :
       m_history.with_fingerprint(search.planned.id, digest, k_most_attempts_of_one_fingerprint)) {
    const bool may_matter = search.distance > 0 && !has(scopes_with_a_pass, record.scope);
    auto attempt = may_matter ? m_history.read(record) : std::nullopt;
    if (!attempt) {
      continue;
    }
    if (!std::exchange(search.has_attempts, true)) {
      search.why_not_reusable = attempt->why_not_reusable;
    }
    if (!search.latest &&
        !attempt->fingerprint.listing(PartKind::packages, k_installed_part).empty()) {
      search.latest = attempt;
    }
    if (attempt->is_pass) {
      scopes_with_a_pass.push_back(record.scope);
      consider(record_of(*attempt), now, search);
    } else if (attempt->status == results::Status::failed && !search.nearest && !search.failure) {
      search.failure = std::move(attempt);
    }
  }
}

void NearestPassFinder::consider_other_fingerprints(const Records& passes, Search& search) {
  if (passes.empty()) {
    return;
  }
  const Fingerprint now = with_environment(m_lister.of(search.cell));
  for (const history::RecordRef& record : passes) {
    // Another fingerprint differs in at least one thing, and the passes come newest first.
    if (search.distance <= 1) {
      return;
    }
    if (!has(search.considered, record.fingerprint.digest)) {
      search.considered.push_back(record.fingerprint.digest);
      consider(record, now, search);
    }
  }
}

/// If `record` was damaged after it was indexed, another pass of its fingerprint does as well.
std::optional<Attempt> NearestPassFinder::read_pass(const std::string& cell,
                                                    const history::RecordRef& record) {
  if (auto pass = m_history.read(record)) {
    return pass;
  }
  for (const history::RecordRef& other : m_history.with_fingerprint(
           cell, record.fingerprint.digest, k_most_attempts_of_one_fingerprint)) {
    auto attempt = other.name == record.name ? std::nullopt : m_history.read(other);
    if (attempt && attempt->is_pass) {
      return attempt;
    }
  }
  return std::nullopt;
}

void NearestPassFinder::consider(const history::RecordRef& pass, const Fingerprint& now,
                                 Search& search) {
  const bool is_comparable =
      pass.fingerprint.digest == now.digest || !pass.fingerprint.listing(PartKind::reads).empty();
  // Records' names sort by time.
  const bool wins_a_tie =
      search.nearest && search.distance != k_no_limit && pass.name > search.nearest->record;
  std::optional<Differences> found;
  try {
    if (is_comparable) {
      found = find_differences(pass.fingerprint, now, m_reader, blobs_of(pass),
                               search.distance + (wins_a_tie ? 1 : 0));
    }
  } catch (const InfraError& error) {
    warn_once(error);
  }
  // Most passes lose, so only a winner's record is read.
  auto attempt = found || !search.nearest ? read_pass(search.planned.id, pass) : std::nullopt;
  if (!attempt) {
    return;
  }
  search.nearest = std::move(attempt);
  if (found) {
    search.distance = count_differences(*found);
    search.differences = std::move(*found);
  }
}

plan::CellHistory NearestPassFinder::conclude(Search search) {
  plan::CellHistory history{.has_attempts = search.has_attempts,
                            .differences = std::move(search.differences),
                            .why_not_reusable = std::move(search.why_not_reusable)};
  if (search.failure) {
    history.failure = past_attempt_of(*search.failure);
  }
  if (!search.nearest) {
    return history;
  }
  history.nearest_pass = past_attempt_of(*search.nearest);
  if (search.latest && search.latest->record != search.nearest->record &&
      search.distance != k_no_limit) {
    try {
      add_installed_differences(installed_in(*search.nearest), installed_in(*search.latest),
                                history.differences);
    } catch (const InfraError& error) {
      warn_once(error);
    }
  }
  return history;
}

BlobSource NearestPassFinder::blobs_of(const history::RecordRef& record) const {
  return [&](const std::string& digest) { return m_history.read_blob(record, digest); };
}

StringMap NearestPassFinder::installed_in(const Attempt& attempt) {
  return m_reader.read(attempt.fingerprint.listing(PartKind::packages, k_installed_part),
                       blobs_of(record_of(attempt)));
}

Fingerprint NearestPassFinder::with_environment(Fingerprint fingerprint) const {
  if (m_environment) {
    fingerprint.parts.push_back(*m_environment);
  }
  return fingerprint;
}

const Strings& NearestPassFinder::recent_commits() {
  return m_recent_commits ? *m_recent_commits
                          : m_recent_commits.emplace(read_ancestors(m_workspace));
}

void NearestPassFinder::warn_once(const InfraError& error) {
  if (!std::exchange(m_has_warned, true)) {
    log::warning("a pass in the history cannot be compared: {}", printable(error.what()));
  }
}

}  // namespace ci_driver::facts
