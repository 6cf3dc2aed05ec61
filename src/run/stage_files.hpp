#pragma once

#include "cell_environment.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// The file beside a result that gathers its stages' `GITHUB_STEP_SUMMARY`.
inline constexpr std::string_view k_summary_file = "summary.md";

/// The script of one command, and its own `GITHUB_ENV`, `GITHUB_PATH`, `GITHUB_OUTPUT` and
/// `GITHUB_STEP_SUMMARY`.
class StageFiles {
public:
  StageFiles(const CellPaths& paths, const std::string& name)
      : m_stem(paths.work / "commands" / name), m_summary(paths.result / k_summary_file) {}

  [[nodiscard]] fs::path script() const { return file("script"); }
  /// What `${{ temp }}` stands for.
  [[nodiscard]] fs::path temp() const { return file("temp"); }
  /// Names the files in `env`.
  void announce(StringMap& env) const;
  /// Writes the script, and empties the rest.
  void create(std::string_view script_text) const;
  /// Writes the file for `CI_DRIVER_TESTS`, and returns its path.
  [[nodiscard]] fs::path list_tests(const Strings& names) const;
  /// Returns what the command wrote for later stages. In Actions it also passes that on to later
  /// steps, through the files that `driver_env` names. Throws a UserError for a malformed file.
  [[nodiscard]] Exports take_exports(const StringMap& driver_env, const Secrets& secrets) const;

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
