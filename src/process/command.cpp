#include "ci_driver/process/command.hpp"

#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/process/signals.hpp"
#include "file_limit.hpp"
#include "supervisor.hpp"

namespace ci_driver::process {
namespace {

constexpr std::size_t k_chunk = std::size_t{128} << 10U;

struct Ends {
  Fd ours;
  Fd theirs;
};

Ends make_ends(const auto& make) {
  std::array<int, 2> fds{};
  if (make(fds.data()) != 0) {
    throw InfraError("cannot make a pipe: {}", errno_text());
  }
  return {Fd(fds[0]), Fd(fds[1])};
}

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  std::ranges::transform(texts, std::back_inserter(pointers),
                         [](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

pid_t start_supervisor(const Command& command, const fs::path& program, int output,
                       int control_socket) {
  Strings arguments = command.arguments;
  Strings variables;
  for (const auto& [name, value] : command.env) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, ::posix_spawn_file_actions_destroy> actions_owner(
      &actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addchdir_np(&actions, command.dir.c_str());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  const Handle<posix_spawnattr_t, ::posix_spawnattr_destroy> attributes_owner(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::vector<int> kept = command.locks;
  kept.insert(kept.end(), {control_socket, cancellation_fd()});
  std::ranges::sort(kept);
  const Launch launch{
      program.c_str(),       argv.data(),    envp.data(),       &actions, &attributes,
      command.timeout,       control_socket, cancellation_fd(), kept,     HeldLocks(command.locks),
      inherited_file_limit()};
  const pid_t pid = ::fork();
  if (pid == 0) {
    supervise(launch);
  }
  if (pid < 0) {
    throw InfraError("cannot start a process: {}", errno_text());
  }
  return pid;
}

/// A running command. Destroying it ends the command and waits until it has gone.
class Child {
public:
  Child(const Command& command, const fs::path& program) {
    Ends output = make_ends([](int* fds) { return ::pipe2(fds, O_CLOEXEC); });
    Ends control_socket = make_ends(
        [](int* fds) { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds); });
    ::fcntl(output.ours.get(), F_SETFL, O_NONBLOCK);
    m_supervisor =
        start_supervisor(command, program, output.theirs.get(), control_socket.theirs.get());
    m_output = std::move(output.ours);
    m_control_socket = std::move(control_socket.ours);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    stop();
    while (::waitpid(m_supervisor, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  Outcome follow(std::optional<Duration> idle_timeout,
                 const std::function<void(std::string_view)>& on_output) {
    Stopwatch silence;
    bool went_idle = false;
    for (bool has_ended = false; !has_ended;) {
      const Duration timeout = went_idle ? Duration::max() : idle_timeout.value_or(Duration::max());
      const double wait = std::clamp((timeout - silence.elapsed()).count(), 0.0, 60.0);
      std::array<pollfd, 2> watched{
          {{m_output.get(), POLLIN, 0}, {m_control_socket.get(), POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), static_cast<int>(wait * 1000) + 1);
      has_ended = watched[1].revents != 0;
      if (watched[0].revents != 0 && pass_on(on_output)) {
        silence = {};
      } else if (!has_ended && silence.elapsed() > timeout) {
        went_idle = true;
        stop();
      }
    }
    // Bounded, since a survivor could write for ever. A pipe holds 1 MiB at most.
    for (std::size_t chunks = 0; chunks < 64 && pass_on(on_output); ++chunks) {
    }
    Outcome outcome;
    if (::read(m_control_socket.get(), &outcome, sizeof outcome) != sizeof outcome) {
      kill_session(m_supervisor);
      throw InfraError("the process that supervised the command was killed");
    }
    if (went_idle && outcome.end == Outcome::End::cancelled) {
      outcome.end = Outcome::End::idle;
    }
    return outcome;
  }

private:
  void stop() const { ::shutdown(m_control_socket.get(), SHUT_WR); }

  /// Whether there was any output.
  bool pass_on(const std::function<void(std::string_view)>& on_output) {
    const ssize_t size = ::read(m_output.get(), m_buffer->data(), m_buffer->size());
    if (size > 0) {
      on_output({m_buffer->data(), static_cast<std::size_t>(size)});
    } else if (size == 0) {
      m_output.close();
    }
    return size > 0;
  }

  pid_t m_supervisor;
  Fd m_output;
  Fd m_control_socket;
  std::unique_ptr<std::array<char, k_chunk>> m_buffer =
      std::make_unique_for_overwrite<std::array<char, k_chunk>>();
};

}  // namespace

Outcome run(const Command& command, const std::function<void(std::string_view)>& on_output) {
  const Seat seat;
  if (caught_signal() != 0) {
    return {Outcome::End::cancelled};
  }
  const auto program = find_program(command.arguments.front(), command.env, command.dir);
  if (!program) {
    return {Outcome::End::not_started, ENOENT};
  }
  if (!HeldLocks(command.locks).enter()) {
    return {Outcome::End::cancelled};
  }
  return Child(command, *program).follow(command.idle_timeout, on_output);
}

std::string describe(const Outcome& outcome, const Command& command) {
  const auto signal_name = [](int signal) {
    const char* name = ::sigabbrev_np(signal);
    return name ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
  };
  std::error_code ignored;
  switch (outcome.end) {
    case Outcome::End::exited: return fmt::format("exit code {}", outcome.code);
    case Outcome::End::signalled: return "killed by " + signal_name(outcome.code);
    case Outcome::End::timed_out: return "timed out after " + format_duration(*command.timeout);
    case Outcome::End::idle:
      return "idle timeout: no output for " + format_duration(*command.idle_timeout);
    case Outcome::End::cancelled: return "cancelled by " + signal_name(caught_signal());
    case Outcome::End::not_started: break;
  }
  if (!fs::is_directory(command.dir, ignored)) {
    return fmt::format("there is no folder {}", command.dir.string());
  }
  return fmt::format("cannot start {}: {}", command.arguments.front(),
                     std::generic_category().message(outcome.code));
}

std::optional<fs::path> find_program(const std::string& name, const StringMap& env,
                                     const fs::path& dir) {
  const Strings folders = has(name, '/')
                              ? Strings{""}
                              : words(value_or(env, "PATH", "/usr/local/bin:/usr/bin:/bin"), ":");
  for (const std::string& folder : folders) {
    fs::path path = dir / folder / name;
    if (std::error_code ignored;
        ::access(path.c_str(), X_OK) == 0 && !fs::is_directory(path, ignored)) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace ci_driver::process
