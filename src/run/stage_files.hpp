#pragma once

#include "cell_setup.hpp"

namespace ci_driver::run {

/// The script of one command, and its own `GITHUB_ENV`, `GITHUB_PATH`, `GITHUB_OUTPUT` and
/// `GITHUB_STEP_SUMMARY`.
class StageFiles {
public:
  StageFiles(const CellSetup& setup, const std::string& name)
      : m_stem(setup.work / "commands" / name) {}

  [[nodiscard]] fs::path script() const { return file("script"); }
  /// What `${{ temp }}` stands for.
  [[nodiscard]] fs::path temp() const { return file("temp"); }
  /// Names the files in `env`.
  void announce(StringMap& env) const;
  /// Writes the script, and empties the rest.
  void create(std::string_view script_text) const;
  /// Hands what the command wrote to later stages, to the result, and in Actions to later steps.
  /// Throws a UserError for a malformed file.
  void apply(CellSetup& setup, results::Result& result) const;

private:
  [[nodiscard]] fs::path file(std::string_view ending) const {
    return fmt::format("{}.{}", m_stem.native(), ending);
  }
  /// Reads a file and removes it, since it may hold a secret.
  [[nodiscard]] std::string take(const char* variable) const;

  fs::path m_stem;
};

}  // namespace ci_driver::run
