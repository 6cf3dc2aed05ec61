#include "ticket.hpp"

#include <atomic>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "common_files.hpp"

namespace ci_driver::gpu {
namespace {

/// A waiter that has not renewed its ticket for this long is suspended.
constexpr Duration k_ticket_life = std::chrono::seconds(3);

/// Removes the ticket of a waiter that has died.
bool is_waiting(const fs::path& ticket) {
  const Fd fd(::open(ticket.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd && ::flock(fd.get(), LOCK_SH | LOCK_NB) == 0) {
    ::unlink(ticket.c_str());
    return false;
  }
  std::error_code gone;
  const auto renewed = fs::last_write_time(ticket, gone);
  return !gone && std::chrono::abs(fs::file_time_type::clock::now() - renewed) < k_ticket_life;
}

}  // namespace

Ticket::Ticket(const fs::path& queue, const std::vector<Device>& wanted) {
  static std::atomic<unsigned> serial;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  m_path = queue / fmt::format("{:020}-{}-{}", now, ::getpid(), serial++);
  // It is locked before it gets its name, or another waiter would take it for a dead one's.
  const fs::path draft = queue / ("." + m_path.filename().string());
  try {
    make_common_folder(queue);
    make_common_file(draft);
    m_lock = try_lock(draft);
    for (const Device& device : wanted) {
      append_file(draft, device.id + "\n");
    }
    fs::rename(draft, m_path);
  } catch (const std::runtime_error& error) {
    log::debug("waiting without a place in the queue: {}", error.what());
    ::unlink(draft.c_str());
  }
}

Ticket::~Ticket() {
  ::unlink(m_path.c_str());
}

void Ticket::renew() const {
  ::utimensat(AT_FDCWD, m_path.c_str(), nullptr, 0);
}

std::set<std::string> Ticket::spoken_for() const {
  std::set<std::string> ids;
  std::error_code no_queue;
  for (const fs::path& ticket : fs::directory_iterator(m_path.parent_path(), no_queue)) {
    if (ticket < m_path && !ticket.filename().native().starts_with('.') && is_waiting(ticket)) {
      const Strings wanted = words(try_read_file(ticket).value_or(""));
      ids.insert(wanted.begin(), wanted.end());
    }
  }
  return ids;
}

}  // namespace ci_driver::gpu
