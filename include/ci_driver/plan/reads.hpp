#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/plan/facts.hpp"

namespace ci_driver::plan {

/// A set of paths that cells read, or that the planner asks about.
struct Zone {
  enum class Kind {
    // `ignore` does not apply to these.
    own,       ///< The matrix file and the generated workflows.
    any_area,  ///< For `changed.AREA`.
    any_rule,  ///< For firing a rule.
    key,       ///< A cache's key files.
    named,     ///< Files that a definition names.
    // It applies to these.
    area,
    rule,
    unclaimed,  ///< In no job's areas.
    anything,
  };

  Kind kind;
  std::string name;
};

/// What each cell reads, as zones. Selecting cells and fingerprinting them both go through it, so
/// the two cannot disagree.
class Reads {
public:
  using Zones = std::vector<std::size_t>;

  /// `matrix_file` is its path from the workspace's root, if it is inside.
  Reads(const matrix::Matrix& matrix, matrix::Tier tier,
        const std::optional<std::string>& matrix_file);

  [[nodiscard]] const std::vector<Zone>& zones() const { return m_zones; }
  /// The most specific first.
  [[nodiscard]] const Zones& of_cell(std::size_t cell) const { return m_cell_zones[cell]; }
  [[nodiscard]] std::size_t own_zone() const { return m_own; }
  [[nodiscard]] std::size_t any_area_zone(std::size_t area) const { return m_any_area[area]; }
  [[nodiscard]] std::size_t any_rule_zone(std::size_t rule) const { return m_any_rule[rule]; }

  /// The zones that hold a path. Valid until the next call.
  [[nodiscard]] const Zones& locate(std::string_view path, bool is_submodule);

private:
  struct PathHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
    std::size_t operator()(std::string_view path) const {
      return std::hash<std::string_view>()(path);
    }
  };

  std::size_t add_zone(Zone::Kind kind, std::string name, const Patterns& patterns = {});
  Zones add_cell(const matrix::Matrix& matrix, const matrix::Cell& cell, matrix::Tier tier);
  void add_named(const matrix::Matrix& matrix, const matrix::Cell& cell, matrix::Tier tier,
                 Zones& zones);
  [[nodiscard]] Zones zones_for(const PathMatcher::Lists& may_hold,
                                const PathMatcher::Lists& surely_hold) const;

  std::vector<Zone> m_zones;
  std::vector<Patterns> m_patterns;  ///< One list for each zone, then `ignore`.
  std::size_t m_own;
  std::size_t m_unclaimed;
  std::size_t m_anything;
  Zones m_any_area;
  Zones m_any_rule;
  Zones m_area;
  Zones m_rule;
  Zones m_claimed;
  std::vector<Zones> m_cell_zones;
  std::unordered_map<std::string, Zones, PathHash, std::equal_to<>> m_named_files;
  std::optional<PathMatcher> m_matcher;
  std::vector<std::optional<Zones>> m_by_class;
  Zones m_located;
};

/// Hashes a tree's files into the zones that cells read.
class TreeDigest {
public:
  explicit TreeDigest(Reads& reads, std::size_t cell_count);

  /// Files must come in the order of their paths.
  void add(std::string_view path, std::uint32_t mode, std::string_view id, bool is_submodule);
  /// For `Facts::digests`.
  [[nodiscard]] Strings finish() const;

private:
  Reads& m_reads;
  std::vector<std::optional<Hasher>> m_hashers;
  std::string m_record;
};

}  // namespace ci_driver::plan
