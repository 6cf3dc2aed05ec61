#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "ci_driver/base/handle.hpp"

namespace ci_driver::observe {

struct Event {
  int watch = -1;
  std::uint32_t mask = 0;
  std::string_view name = {};  ///< Empty if it is about the watched folder itself.
};

/// An inotify instance, and a thread that says when it has events. No program inherits it. The
/// caller must not make two calls at once.
class Inotify {
public:
  /// The thread calls `on_events`, which should call `drain`. Throws an InfraError.
  explicit Inotify(std::function<void()> on_events);
  Inotify(const Inotify&) = delete;
  Inotify& operator=(const Inotify&) = delete;
  /// Waits for the thread, and so for a call of `on_events` that is under way.
  ~Inotify();

  /// Watches a folder, and returns the watch's number, or -1 and sets `errno`. A folder that is
  /// watched already keeps its number.
  [[nodiscard]] int add(const std::string& folder, std::uint32_t mask);
  void remove(int watch);
  /// Hands over every event that was raised before the call.
  void drain(const std::function<void(const Event&)>& handle);

  /// Has the thread close the instance, since the kernel may take tens of milliseconds over it.
  /// Only `is_closed` may be called afterwards.
  void close_soon();
  [[nodiscard]] bool is_closed() const { return m_is_closed; }

private:
  void wait_for_events(const std::function<void()>& on_events);

  Fd m_instance;
  Fd m_stop;
  std::vector<char> m_buffer;
  std::atomic<bool> m_is_busy = false;  ///< Whether the queue filled fast before the last drain.
  std::atomic<bool> m_is_stopping = false;
  std::atomic<bool> m_is_closed = false;
  std::thread m_thread;
};

}  // namespace ci_driver::observe
