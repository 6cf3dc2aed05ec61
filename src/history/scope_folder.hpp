#pragma once

#include <string>
#include <string_view>

#include "ci_driver/base/files.hpp"
#include "ci_driver/history/attempt.hpp"
#include "ci_driver/history/sources.hpp"

namespace ci_driver::history {

/// This machine's folder for one scope. It has the records that were written here, and copies of
/// those that were pulled from a remote or from artifacts. Files are only ever added whole, under
/// names that follow from their content, so any number of processes may write at once.
class ScopeFolder {
public:
  ScopeFolder(const Sources& sources, std::string scope);

  [[nodiscard]] const std::string& scope() const { return m_scope; }
  [[nodiscard]] const fs::path& path() const { return m_path; }
  /// The days that have records, oldest first.
  [[nodiscard]] Strings days() const;

  // Below, a `name` is a record's or a blob's, as layout.hpp has it. These throw an InfraError.

  /// An empty file, which a power cut can leave, counts as missing.
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] std::string read(std::string_view name) const;
  void add(std::string_view name, std::string_view bytes) const;
  [[nodiscard]] Attempt read_attempt(const std::string& name) const;

private:
  std::string m_scope;
  fs::path m_path;
};

/// Copies the records and blobs that `to` lacks. Both are local copies of one scope's folder.
void copy_history(const fs::path& from, const fs::path& to);

}  // namespace ci_driver::history
