#include "child.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/process/signals.hpp"
#include "file_limit.hpp"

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

void redirect_streams(posix_spawn_file_actions_t& actions, int output) {
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
}

void set_signals_and_group(posix_spawnattr_t& attributes, Mode mode) {
  constexpr short k_signal_flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  if (mode == Mode::attached) {
    // What the caller ignores stays ignored, as under nohup. SIGPIPE was ignored by this process.
    ::sigaddset(&signals, SIGPIPE);
    ::posix_spawnattr_setflags(&attributes, k_signal_flags);
  } else {
    ::sigfillset(&signals);
    ::posix_spawnattr_setflags(&attributes, k_signal_flags | POSIX_SPAWN_SETPGROUP);
  }
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
}

pid_t start_supervisor(const Command& command, const fs::path& program, Mode mode, int output,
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
  if (mode == Mode::detached) {
    redirect_streams(actions, output);
  }
  ::posix_spawn_file_actions_addchdir_np(&actions, command.dir.c_str());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  const Handle<posix_spawnattr_t, ::posix_spawnattr_destroy> attributes_owner(&attributes);
  set_signals_and_group(attributes, mode);

  std::vector<int> kept = command.locks;
  kept.insert(kept.end(), {control_socket, cancellation_fd()});
  std::ranges::sort(kept);
  const Launch launch{program.c_str(),
                      argv.data(),
                      envp.data(),
                      &actions,
                      &attributes,
                      command.timeout,
                      control_socket,
                      cancellation_fd(),
                      kept,
                      HeldLocks(command.locks),
                      inherited_file_limit(),
                      mode};
  const pid_t pid = ::fork();
  if (pid == 0) {
    supervise(launch);
  }
  if (pid < 0) {
    throw InfraError("cannot start a process: {}", errno_text());
  }
  return pid;
}

}  // namespace

Child::Child(const Command& command, const fs::path& program, Mode mode) {
  Ends output;
  if (mode == Mode::detached) {
    output = make_ends([](int* fds) { return ::pipe2(fds, O_CLOEXEC); });
    ::fcntl(output.ours.get(), F_SETFL, O_NONBLOCK);
  }
  Ends control_socket =
      make_ends([](int* fds) { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds); });
  m_supervisor =
      start_supervisor(command, program, mode, output.theirs.get(), control_socket.theirs.get());
  m_output = std::move(output.ours);
  m_control_socket = std::move(control_socket.ours);
}

Child::~Child() {
  stop();
  while (::waitpid(m_supervisor, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Outcome Child::follow(std::optional<Duration> idle_timeout,
                      const std::function<void(std::string_view)>& on_output) {
  const auto buffer = std::make_unique_for_overwrite<std::array<char, k_chunk>>();
  Stopwatch silence;
  bool went_idle = false;
  for (bool has_ended = false; !has_ended;) {
    const Duration timeout = went_idle ? Duration::max() : idle_timeout.value_or(Duration::max());
    const double wait = std::clamp((timeout - silence.elapsed()).count(), 0.0, 60.0);
    std::array<pollfd, 2> watched{
        {{m_output.get(), POLLIN, 0}, {m_control_socket.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), static_cast<int>(wait * 1000) + 1);
    has_ended = watched[1].revents != 0;
    if (watched[0].revents != 0 && pass_on(*buffer, on_output)) {
      silence = {};
    } else if (!has_ended && silence.elapsed() > timeout) {
      went_idle = true;
      stop();
    }
  }
  // Bounded, since a survivor could write for ever. A pipe holds 1 MiB at most.
  for (std::size_t chunks = 0; chunks < 64 && pass_on(*buffer, on_output); ++chunks) {
  }
  Outcome outcome = next_report().outcome;
  if (went_idle && outcome.end == Outcome::End::cancelled) {
    outcome.end = Outcome::End::idle;
  }
  return outcome;
}

Report Child::next_report() const {
  Report report;
  if (::read(m_control_socket.get(), &report, sizeof report) != sizeof report) {
    kill_session(m_supervisor);
    throw InfraError("the process that supervised the command was killed");
  }
  return report;
}

void Child::stop() const {
  ::shutdown(m_control_socket.get(), SHUT_WR);
}

bool Child::pass_on(std::span<char> buffer,
                    const std::function<void(std::string_view)>& on_output) {
  const ssize_t size = ::read(m_output.get(), buffer.data(), buffer.size());
  if (size > 0) {
    on_output({buffer.data(), static_cast<std::size_t>(size)});
  } else if (size == 0) {
    m_output.close();
  }
  return size > 0;
}

}  // namespace ci_driver::process
