#include "shared_state.hpp"

#include "ci_driver/base/deadline.hpp"

namespace ci_driver::run {

SharedState::Use SharedState::share(const std::string& name,
                                    const std::function<Delivery()>& deliver) {
  std::unique_lock all(m_mutex);
  Need& need = m_needs[name];
  all.unlock();
  std::unique_lock own(need.mutex, std::defer_lock);
  while (!own.try_lock_for(std::chrono::milliseconds(100))) {
    throw_if_interrupted();
  }
  if (!need.delivery) {
    need.delivery = deliver();
  }
  ++need.users;
  return {&*need.delivery, [&need](const Delivery* /*delivery*/) {
            const std::scoped_lock lock(need.mutex);
            if (--need.users == 0) {
              need.delivery.reset();
            }
          }};
}

const inputs::Paths* SharedState::tracked_files() {
  const std::scoped_lock lock(m_mutex);
  if (!m_has_read_index) {
    m_tracked = m_settings.tracked_files();
    m_has_read_index = true;
  }
  return m_tracked ? &*m_tracked : nullptr;
}

}  // namespace ci_driver::run
