#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/run_context.hpp"
#include "ci_driver/core/scopes.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::history {

/// Describes a small named folder that a run left for later runs, such as a pass or a baseline.
struct Record {
  double saved = 0;            ///< Seconds since 1970, by the writer's clock or else GitHub's.
  std::uint64_t run = 0;       ///< Zero for a local run.
  std::uint64_t artifact = 0;  ///< Zero for a record that is not an artifact.
  bool is_local = false;       ///< Made outside Actions.
  bool is_unreadable = false;  ///< Its description is damaged, so it has no notes.
  StringMap notes = {};        ///< An artifact has none.
};

using Records = std::vector<Record>;

/// The note that holds the id of the attempt that wrote a record.
inline constexpr const char* k_id_note = "id";

/// Says which of a name's records to fetch: `artifact` if that is set, else the record of the
/// attempt `id`, else the newest.
struct RecordChoice {
  std::uint64_t artifact = 0;
  std::string id = {};
  std::uint64_t run = 0;  ///< The run that uploaded the artifact, if that is known.
};

/// One copy of a record whose copies are merged, and so must each be read.
struct RecordCopy {
  std::uint64_t artifact = 0;  ///< Zero if it is not an artifact.
  /// Gives one of its files. Throws a UserError if the copy is damaged or has expired, or the file
  /// is longer than `limit`, and an InfraError if it cannot be had now.
  std::function<std::string(std::string_view file, std::size_t limit)> read;
  bool is_only_in_remote = false;  ///< A save leaves it alone while the remote is down.
};

using RecordCopies = std::vector<RecordCopy>;

/// A place that holds records. It shows only the scopes that the reader trusts, and writes to the
/// reader's own. If a service fails, that is a warning and a miss. Threads may share it.
class RecordStore {
public:
  RecordStore() = default;
  RecordStore(const RecordStore&) = delete;
  RecordStore& operator=(const RecordStore&) = delete;
  virtual ~RecordStore() = default;

  /// The records of each name. Those from before `since` may be left out.
  [[nodiscard]] virtual std::vector<Records> find(const Strings& names, double since) = 0;
  /// The newest record of a name in one scope, however old.
  [[nodiscard]] virtual std::optional<Record> find_newest(const std::string& name,
                                                          const std::string& scope) = 0;
  /// The newest few copies of a record in one readable scope, however old, the newest first. Throws
  /// an InfraError if any may have been missed, or else gives a copy whose `read` does.
  [[nodiscard]] virtual RecordCopies find_copies(const std::string& name,
                                                 const std::string& scope) = 0;
  /// Whether a search has failed, so that records may have been missed.
  [[nodiscard]] virtual bool is_down() const = 0;
  /// Replaces `folder` with a record's files. False if the record has gone. Throws if it cannot be
  /// had.
  [[nodiscard]] virtual bool fetch(const std::string& name, const RecordChoice& choice,
                                   const fs::path& folder) = 0;

  [[nodiscard]] virtual bool is_writable() const = 0;
  /// Replaces the reader's own record of this name. False if no later run would find it.
  [[nodiscard]] virtual bool save(const std::string& name, const fs::path& folder,
                                  StringMap notes) = 0;
  /// Waits until no other thread or process on this machine has claimed the record.
  [[nodiscard]] virtual store::Claim claim(const std::string& /*name*/) { return {}; }
  /// Tries to remove the reader's own record of this name. It needs no free disk.
  virtual void remove(const std::string& name) = 0;

  // Only artifacts belong to workflow runs. These two look among the runs that `find` has searched.

  /// The artifact of this full name that a run uploaded.
  [[nodiscard]] virtual std::optional<Record> find_upload(std::uint64_t /*run*/,
                                                          const std::string& /*artifact*/) {
    return std::nullopt;
  }
  /// The plans of the unsuccessful runs after `time` that may have done this work: a fingerprint,
  /// or all tests of the cell that has this id.
  [[nodiscard]] virtual Records find_unsuccessful_plans(const std::string& /*work*/,
                                                        double /*time*/) {
    return {};
  }
};

/// The places where one process looks for records. It writes only to `stored`. In Actions, a
/// generated step uploads as an artifact what that store does not take.
struct RecordStores {
  std::shared_ptr<RecordStore> stored;
  std::shared_ptr<RecordStore> artifacts;  ///< Null outside Actions, and without a token.
  Scopes scopes;
  RunContext context = {};

  /// The records of each name from both places. Nothing if either could not be searched.
  [[nodiscard]] std::optional<std::vector<Records>> find(const Strings& names, double since) const;
  /// The records of one name in `stored`, as far as it can be searched.
  [[nodiscard]] Records find_stored(const std::string& name) const;
  /// Fetches from the place that has the chosen record. On any error, it warns and returns false.
  [[nodiscard]] bool fetch(const std::string& name, const RecordChoice& choice,
                           const fs::path& folder) const;
};

}  // namespace ci_driver::history
