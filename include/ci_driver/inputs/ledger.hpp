#pragma once

#include <unordered_map>

#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::inputs {

/// The files that one job or cache left in a workspace. A file that no ledger lists, or that has
/// been edited since, is the user's.
struct Ledger {
  /// Detects edits.
  struct Stamp {
    std::int64_t size = 0;  ///< Negative for a folder.
    std::int64_t modified = 0;

    [[nodiscard]] static Stamp of(const struct stat& status);
    bool operator==(const Stamp&) const = default;
  };

  /// A ledger that is missing or damaged lists less, and so leaves more to the user.
  [[nodiscard]] static Ledger read(const fs::path& workspace, const std::string& maker);
  [[nodiscard]] static std::vector<Ledger> read_all_but(const fs::path& workspace,
                                                        const std::string& maker);
  void write(const fs::path& workspace, const std::string& maker) const;

  [[nodiscard]] bool lists(const std::string& path, const Stamp& stamp) const;

  Strings places;
  std::unordered_map<std::string, Stamp> stamps;
};

/// Which content some places of a workspace hold, and since when. Build tools go by files' times,
/// so content that takes the place of another must look newer than all that was built from that.
class Contents {
public:
  Contents(const fs::path& workspace, const Strings& places);

  [[nodiscard]] bool are(const std::string& content) const { return m_content == content; }
  /// The oldest time that files of `content` may have, in seconds since 1970.
  [[nodiscard]] std::optional<double> not_before(const std::string& content) const;
  /// An empty `content` is one that a stage has begun to make.
  void become(const std::string& content);
  /// Names what a stage has finished making. It has been there since the stage began.
  void turn_out_to_be(const std::string& content);

private:
  fs::path m_file;
  std::optional<std::string> m_content;
  std::optional<double> m_since;
  double m_now;
};

}  // namespace ci_driver::inputs
