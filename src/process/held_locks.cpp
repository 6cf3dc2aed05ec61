#include "held_locks.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>

#include <sys/file.h>
#include <sys/mman.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/process/signals.hpp"

namespace ci_driver::process {
namespace {

/// In the place of a count, while a supervisor unlocks.
constexpr int k_being_given_up = -1;

/// Two sets of locks that share a count are only given up later than they could be.
std::atomic<int>& count_for(int lock) {
  using Counts = std::array<std::atomic<int>, 1024>;
  static Counts* const counts = [] {
    void* memory =
        ::mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      throw InfraError("cannot start a process: {}", errno_text());
    }
    return new (memory) Counts();  // NOLINT(cppcoreguidelines-owning-memory)
  }();
  return counts->at(static_cast<std::size_t>(lock) % counts->size());
}

}  // namespace

HeldLocks::HeldLocks(std::span<const int> locks)
    : m_locks(locks), m_commands(locks.empty() ? nullptr : &count_for(locks.front())) {}

bool HeldLocks::try_enter() const {
  static std::mutex mutex;
  const std::scoped_lock one_at_a_time(mutex);
  int commands = *m_commands;
  while (commands != k_being_given_up &&
         !m_commands->compare_exchange_weak(commands, commands + 1)) {
  }
  if (commands == k_being_given_up) {
    return false;
  }
  // Taking a lock that was never given up changes nothing.
  const auto take = [](int lock) {
    return ::flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  };
  if (std::ranges::all_of(m_locks, take)) {
    return true;
  }
  unlock();  // Holding some while waiting for the rest could deadlock.
  leave();
  return false;
}

bool HeldLocks::enter() const {
  for (bool is_first = true; m_commands && !try_enter(); is_first = false) {
    if (is_first) {
      log::info("waiting for what another run took while this one was suspended");
    }
    if (!sleep_for(std::chrono::milliseconds(20))) {
      return false;
    }
  }
  return true;
}

void HeldLocks::leave() const noexcept {
  if (m_commands) {
    --*m_commands;
  }
}

bool HeldLocks::try_give_up() const noexcept {
  if (!m_commands) {
    return true;
  }
  if (int none = 0; !m_commands->compare_exchange_strong(none, k_being_given_up)) {
    return false;
  }
  unlock();
  *m_commands = 0;
  return true;
}

void HeldLocks::unlock() const noexcept {
  for (const int lock : m_locks) {
    ::flock(lock, LOCK_UN);
  }
}

}  // namespace ci_driver::process
