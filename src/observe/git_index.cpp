#include "git_index.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/file_stamp.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/git/index_file.hpp"
#include "ci_driver/git/repository.hpp"
#include "index_refresh.hpp"
#include "stale_entries.hpp"

namespace ci_driver::observe {
namespace {

using namespace std::chrono_literals;

/// What refreshing may be expected to take before a command that does not name git, and after how
/// long git is stopped. A command that does name it would mostly do the same work itself.
constexpr Duration k_refresh_budget = 150ms;
constexpr Duration k_refresh_timeout = 2s;
constexpr Duration k_refresh_timeout_for_git = 60s;
constexpr Duration k_cost_of_starting_git = 3ms;

/// True for `git status` and `/usr/bin/git`, but not for `.git`, `git+https` or `github`.
bool names_git(std::string_view script) {
  return has(words(script, " \t\r\n;&|()`'\"/=,[]{}"), "git");
}

/// Git's own switch for the refresh that `git status` makes.
bool allows_optional_locks(const StringMap& variables) {
  const Strings no{"", "0", "false", "no", "off"};
  return !has(no, lower_ascii(value_or(variables, "GIT_OPTIONAL_LOCKS", "1")));
}

/// Unlike a whole stamp, this stays the same when the file gains or loses a link.
FileStamp stamp_of_index(const fs::path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  status.st_ctim = {};
  return FileStamp(status);
}

}  // namespace

/// One repository's index at one moment.
struct FoundIndex::Part {
  fs::path root;
  fs::path file;
  std::string prefix;  ///< From `root` to the workspace, if that lies below it.
  std::string within;  ///< From the workspace to `root`, for a submodule.
  std::optional<FileStamp> stamp = {};
  std::shared_ptr<const git::IndexFile> index = {};  ///< Null if it is missing or unreadable.
  Strings submodules = {};                           ///< From `root`.

  void read() {
    stamp = stamp_of_index(file);
    index = nullptr;
    submodules.clear();
    try {
      index = std::make_shared<const git::IndexFile>(file);
    } catch (const InfraError& error) {
      log::debug("{}", error.what());
      return;
    }
    for (const git::IndexEntry& entry : index->below(prefix)) {
      if (entry.mode == git::k_submodule_mode && !entry.is_pending) {
        submodules.emplace_back(entry.path);
      }
    }
  }

  [[nodiscard]] bool would_git_open(std::string_view path) const {
    if (!index) {
      return stamp->inode != 0;  // With no index at all, git tracks nothing.
    }
    const git::IndexEntry* entry = index->find(prefix + std::string(path.substr(within.size())));
    return entry && is_stale(*entry, status_of(root / entry->path), *index);
  }
};

bool FoundIndex::would_git_open(std::string_view path) const {
  const Part* innermost = nullptr;
  for (const auto& part : m_parts) {
    innermost = path.starts_with(part->within) ? part.get() : innermost;
  }
  return innermost && innermost->would_git_open(path);
}

struct GitIndex::State {
  struct Checkout {
    std::shared_ptr<const FoundIndex::Part> part;
    bool is_settled = false;  ///< Nothing more is to be done for a command that does not name git.
    StaleEntries left = {};   ///< What the last refresh did not put right, such as edits.
  };

  /// What one command allows.
  struct Terms {
    bool names_git;
    const StringMap& variables;
    Duration budget = k_refresh_budget;
    bool has_waited = false;
  };

  /// Reads the index again if it has been replaced.
  void update(Checkout& checkout) const {
    if (checkout.part->stamp != stamp_of_index(checkout.part->file)) {
      const auto reading = begin_reading();
      auto part = std::make_shared<FoundIndex::Part>(*checkout.part);
      part->read();
      checkout = {std::move(part)};
    }
  }

  /// Adds the repository at `root`, if there is one, and then its submodules.
  void collect(const fs::path& root, const std::string& prefix, const std::string& within,
               std::vector<Checkout*>& found) {
    if (!checkouts.contains(within)) {
      std::error_code ignored;
      if (!fs::exists(root / ".git", ignored) ||
          (!within.empty() && fs::is_symlink(root, ignored))) {
        return;
      }
      const auto reading = begin_reading();
      const auto folder = git::git_folder_of(root);
      if (!folder) {
        return;
      }
      checkouts[within].part = std::make_shared<FoundIndex::Part>(
          FoundIndex::Part{root, *folder / "index", prefix, within});
    }
    Checkout& checkout = checkouts.at(within);
    update(checkout);
    found.push_back(&checkout);
    for (const std::string& path : checkout.part->submodules) {
      collect(root / path, "", within + path.substr(prefix.size()) + "/", found);
    }
  }

  std::vector<Checkout*> current() {
    std::vector<Checkout*> found;
    if (const auto root = git::Repository::find_root(workspace)) {
      const std::string below = workspace.lexically_relative(*root);
      collect(*root, below == "." ? "" : below + "/", "", found);
    }
    return found;
  }

  void freshen(Checkout& checkout, Terms& terms) const {
    const auto find_stale = [&checkout] {
      const FoundIndex::Part& part = *checkout.part;
      return part.index ? find_stale_entries(*part.index, part.root, part.prefix) : StaleEntries();
    };
    StaleEntries stale = find_stale();
    if (stale.any_of_this_second && terms.names_git && !std::exchange(terms.has_waited, true)) {
      wait_for_next_second();
      stale = find_stale();
    }
    checkout.is_settled = !stale.any_of_this_second;
    if (stale.count == 0 || stale == checkout.left) {
      return;
    }
    const Duration cost = k_cost_of_starting_git + stale.cost(*checkout.part->index);
    if (!terms.names_git && cost > terms.budget) {
      return;
    }
    terms.budget -= cost;
    try {
      const auto reading = begin_reading();
      refresh_index({checkout.part->root, checkout.part->file, terms.variables,
                     stale.any_status_differs,
                     terms.names_git ? k_refresh_timeout_for_git : k_refresh_timeout});
    } catch (const std::exception& error) {
      log::debug("git's index is not refreshed: {}", error.what());
    }
    update(checkout);
    checkout.left = find_stale();
    checkout.is_settled = !checkout.left.any_of_this_second;
  }

  fs::path workspace;
  BeginReading begin_reading;
  std::map<std::string, Checkout> checkouts = {};  ///< By `Part::within`.
};

GitIndex::GitIndex(fs::path workspace, BeginReading begin_reading)
    : m_state(std::make_unique<State>(State{std::move(workspace), std::move(begin_reading)})) {}

GitIndex::~GitIndex() = default;

std::vector<fs::path> GitIndex::folders() {
  const std::scoped_lock lock(m_mutex);
  std::vector<fs::path> folders;
  for (const State::Checkout* checkout : m_state->current()) {
    folders.push_back(checkout->part->file.parent_path());
  }
  return folders;
}

FoundIndex GitIndex::refresh(std::string_view script, const StringMap& variables) {
  const std::scoped_lock lock(m_mutex);
  State::Terms terms{names_git(script), variables};
  const bool is_allowed = allows_optional_locks(variables);
  FoundIndex found;
  for (State::Checkout* checkout : m_state->current()) {
    if (is_allowed && (terms.names_git || !checkout->is_settled)) {
      m_state->freshen(*checkout, terms);
    }
    found.m_parts.push_back(checkout->part);
  }
  return found;
}

}  // namespace ci_driver::observe
