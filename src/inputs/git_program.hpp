#pragma once

#include <optional>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::inputs {

/// Runs git in repositories that ci-driver has made. It runs no hooks, and never prompts. Each
/// function throws Interrupted, and an InfraError if git fails.
class GitProgram {
public:
  /// `timeout` is for all commands together.
  GitProgram(const StringMap& env, std::optional<Duration> timeout);

  /// Makes an empty repository that can hold `commit`.
  void init(const fs::path& repository, const std::string& commit) const;

  // These two use none of the user's configuration, so they do the same on every machine.
  // NOLINTNEXTLINE(*-nodiscard)
  std::string run(const fs::path& repository, const Strings& arguments) const;
  /// Gives nothing, rather than throwing, if git exits with an error.
  [[nodiscard]] std::optional<std::string> ask(const fs::path& repository,
                                               const Strings& arguments) const;

  // These two have the user's configuration, for its credentials, proxies and `insteadOf`. The
  // command must report its progress, because silence is taken for a hang.
  void download(const fs::path& repository, const Strings& arguments) const;
  /// Returns false, rather than throwing, if git exits with an error.
  [[nodiscard]] bool try_download(const fs::path& repository, const Strings& arguments) const;

private:
  enum class Configuration { none, users };
  enum class Failure { thrown, returned };

  [[nodiscard]] std::optional<std::string> call(const fs::path& repository,
                                                const Strings& arguments,
                                                Configuration configuration, Failure failure) const;

  StringMap m_users_env;
  StringMap m_plain_env;
  std::optional<Duration> m_timeout;
  Stopwatch m_clock;
};

}  // namespace ci_driver::inputs
