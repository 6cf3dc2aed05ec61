#pragma once

#include <unordered_map>

#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::inputs {

/// The files that one job or cache left in a workspace. A file that no ledger lists, or that has
/// been edited since, is the user's.
struct Ledger {
  /// A file's size and time of modification, which an edit changes and unpacking restores.
  struct Stamp {
    std::int64_t size = 0;  ///< Negative for a folder.
    std::int64_t modified = 0;

    [[nodiscard]] static Stamp of(const struct stat& status);
    bool operator==(const Stamp&) const = default;
  };

  /// Reads a ledger. If it is missing or damaged, the files that it no longer lists count as the
  /// user's.
  [[nodiscard]] static Ledger read(const fs::path& workspace, const std::string& maker);
  [[nodiscard]] static std::vector<Ledger> read_all_but(const fs::path& workspace,
                                                        const std::string& maker);
  void write(const fs::path& workspace, const std::string& maker) const;

  [[nodiscard]] bool lists(const std::string& path, const Stamp& stamp) const;

  Strings places;
  std::unordered_map<std::string, Stamp> stamps;
};

/// Remembers what some places of a workspace hold, by the outputs' digest or the cache's key, and
/// since when. Build tools compare times, so new content must look newer than anything that was
/// built from the old.
class Contents {
public:
  Contents(const fs::path& workspace, const Strings& places);

  [[nodiscard]] bool holds(const std::string& content) const { return m_content == content; }
  /// The oldest time that files of `content` may have, in seconds since 1970.
  [[nodiscard]] std::optional<double> not_before(const std::string& content) const;
  /// Notes that the places hold `content` from now on: "" while a stage is making it.
  void set(const std::string& content);
  /// Names what a stage has finished making. It has been there since the stage began.
  void name_what_was_made(const std::string& content);

private:
  fs::path m_file;
  std::optional<std::string> m_content;
  std::optional<double> m_since;
  double m_now;
};

}  // namespace ci_driver::inputs
