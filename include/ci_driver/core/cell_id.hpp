#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ci_driver {

/// Names a cell: `job@platform/axis=value/shard=2`. Two ids are equal if their texts are.
class CellId {
public:
  /// Each axis with its value, in the matrix's order.
  using Axes = std::vector<std::pair<std::string, std::string>>;

  CellId() = default;
  /// `platform` is empty for a workflow call, and there is no `shard` for a job that has only one.
  CellId(std::string job, std::string platform, Axes axes = {},
         std::optional<std::size_t> shard = {});

  /// Reads the id in a stored plan or result, which hold only its text. Any text is accepted, and
  /// prints as it was. A value may have `/`, `=` and `@` in it: only `/NAME=` starts the next axis.
  [[nodiscard]] static CellId parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return m_text; }
  [[nodiscard]] const std::string& job() const { return m_job; }
  [[nodiscard]] const std::string& platform() const { return m_platform; }
  [[nodiscard]] const Axes& axes() const { return m_axes; }
  [[nodiscard]] std::optional<std::size_t> shard() const { return m_shard; }

  /// The id that all its shards share. Tests move between shards, so runs are compared by this.
  [[nodiscard]] CellId unsharded() const { return {m_job, m_platform, m_axes}; }
  /// What tells it from the other cells of its job on its platform: `axis=value/shard=2`, or empty.
  [[nodiscard]] std::string variant() const;

  bool operator==(const CellId& other) const { return m_text == other.m_text; }
  std::strong_ordering operator<=>(const CellId& other) const { return m_text <=> other.m_text; }

private:
  std::string m_job;
  std::string m_platform;
  Axes m_axes;
  std::optional<std::size_t> m_shard;
  std::string m_text;
};

/// A cell's id as a name for files and artifacts. No two ids share one.
[[nodiscard]] std::string slug(std::string_view cell_id);

}  // namespace ci_driver
