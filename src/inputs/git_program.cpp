#include "git_program.hpp"

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::inputs {
namespace {

constexpr Duration k_longest_git_silence = std::chrono::minutes(5);

/// Whether one of git's variables says how to reach a server, or where the settings are that do.
/// Most of the others would point git at a repository of the user's.
bool helps_git_connect(std::string_view name) {
  return std::ranges::any_of(
      words(
          "GIT_CONFIG_* GIT_SSH* GIT_SSL_* GIT_HTTP_* GIT_PROXY_* GIT_ASKPASS GIT_ALLOW_PROTOCOL"),
      [&](const std::string& pattern) { return matches_wildcard(pattern, name); });
}

bool steers_git(std::string_view name) {
  return name.starts_with("GIT_") && name != "GIT_EXEC_PATH";
}

StringMap env_to_download(StringMap env) {
  std::erase_if(env, [](const auto& variable) {
    return steers_git(variable.first) && !helps_git_connect(variable.first);
  });
  // The command has no terminal, so ssh cannot ask there. These would open a window instead.
  env.erase("SSH_ASKPASS");
  env["SSH_ASKPASS_REQUIRE"] = "never";
  env["GCM_INTERACTIVE"] = "never";
  env["GIT_TERMINAL_PROMPT"] = "0";
  env["GIT_LFS_FORCE_PROGRESS"] = "1";
  env["LC_ALL"] = "C";
  return env;
}

StringMap env_without_git_settings(StringMap env) {
  std::erase_if(env, [](const auto& variable) { return steers_git(variable.first); });
  env["HOME"] = env["XDG_CONFIG_HOME"] = "/dev/null";
  env["GIT_CONFIG_NOSYSTEM"] = env["GIT_ATTR_NOSYSTEM"] = "1";
  env["GIT_TERMINAL_PROMPT"] = "0";
  env["LC_ALL"] = "C";
  return env;
}

/// The last lines of git's output, without its progress.
std::string complaint_in(std::string_view output) {
  constexpr std::size_t k_most_lines = 6;
  Strings lines;
  for (const std::string& line : words(output, "\r\n")) {
    if (!contains(line, "% (") && !trim(line).empty()) {
      add_unique(lines, printable(trim(line)));
    }
    if (lines.size() > k_most_lines) {
      lines.erase(lines.begin());
    }
  }
  return join(lines, " ");
}

}  // namespace

GitProgram::GitProgram(const StringMap& env, std::optional<Duration> timeout)
    : m_users_env(env_to_download(env)),
      m_plain_env(env_without_git_settings(env)),
      m_timeout(timeout) {}

void GitProgram::init(const fs::path& repository, const std::string& commit) const {
  fs::create_directories(repository);
  Strings arguments{"init", "--quiet", "--template="};
  if (is_hex(commit, 64)) {
    arguments.emplace_back("--object-format=sha256");
  }
  run(repository, arguments);
}

std::string GitProgram::run(const fs::path& repository, const Strings& arguments) const {
  return call(repository, arguments, Configuration::none, Failure::thrown).value_or("");
}

std::optional<std::string> GitProgram::ask(const fs::path& repository,
                                           const Strings& arguments) const {
  return call(repository, arguments, Configuration::none, Failure::returned);
}

void GitProgram::download(const fs::path& repository, const Strings& arguments) const {
  std::ignore = call(repository, arguments, Configuration::users, Failure::thrown);
}

bool GitProgram::try_download(const fs::path& repository, const Strings& arguments) const {
  return call(repository, arguments, Configuration::users, Failure::returned).has_value();
}

std::optional<std::string> GitProgram::call(const fs::path& repository, const Strings& arguments,
                                            Configuration configuration, Failure failure) const {
  process::Command command{{"git"}, repository, m_plain_env};
  if (configuration == Configuration::users) {
    command.env = m_users_env;
    command.idle_timeout = k_longest_git_silence;
  }
  if (m_timeout) {
    command.timeout = std::max<Duration>(*m_timeout - m_clock.elapsed(), std::chrono::seconds(1));
  }
  for (const char* setting :
       {"core.hooksPath=/dev/null", "core.fsmonitor=", "core.logAllRefUpdates=false", "gc.auto=0",
        "maintenance.auto=false", "protocol.ext.allow=never"}) {
    command.arguments.insert(command.arguments.end(), {"-c", setting});
  }
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());

  std::string output;
  const process::Outcome outcome =
      process::run(command, [&](std::string_view piece) { output += piece; });
  throw_if_interrupted();
  if (outcome.ok()) {
    return output;
  }
  if (outcome.end != process::Outcome::End::exited) {
    throw InfraError("git: {}", describe(outcome, command));
  }
  if (failure == Failure::thrown) {
    throw InfraError("git: {}", output.empty() ? describe(outcome, command) : complaint_in(output));
  }
  return std::nullopt;
}

}  // namespace ci_driver::inputs
