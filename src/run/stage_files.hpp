#pragma once

#include "cell_environment.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// The script of one command, and its own `GITHUB_ENV`, `GITHUB_PATH`, `GITHUB_OUTPUT` and
/// `GITHUB_STEP_SUMMARY`.
class StageFiles {
public:
  StageFiles(const CellPaths& paths, const std::string& name)
      : m_stem(paths.work / "commands" / name), m_summary(paths.result / "summary.md") {}

  [[nodiscard]] fs::path script() const { return file("script"); }
  /// What `${{ temp }}` stands for.
  [[nodiscard]] fs::path temp() const { return file("temp"); }
  /// Names the files in `env`.
  void announce(StringMap& env) const;
  /// Writes the script, and empties the rest.
  void create(std::string_view script_text) const;
  /// Passes what the command wrote on to later stages through `environment`, and in Actions to
  /// later steps through the files that `driver_env` names. Returns the command's outputs, masked.
  /// Throws a UserError for a malformed file.
  [[nodiscard]] StringMap pass_on(CellEnvironment& environment, const StringMap& driver_env,
                                  const Secrets& secrets) const;

private:
  [[nodiscard]] fs::path file(std::string_view ending) const {
    return fmt::format("{}.{}", m_stem.native(), ending);
  }
  /// Reads a file and removes it, since it may hold a secret.
  [[nodiscard]] std::string take(const char* variable) const;

  fs::path m_stem;
  fs::path m_summary;  ///< The whole cell's.
};

}  // namespace ci_driver::run
