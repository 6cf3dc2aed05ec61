#include "ci_driver/inputs/shared_inputs.hpp"

#include "ci_driver/base/deadline.hpp"

namespace ci_driver::inputs {

SharedInputs::Use SharedInputs::share(const std::string& name,
                                      const std::function<Delivery()>& deliver) {
  std::unique_lock all(m_mutex);
  Input& input = m_inputs[name];
  all.unlock();
  std::unique_lock own(input.mutex, std::defer_lock);
  while (!own.try_lock_for(std::chrono::milliseconds(100))) {
    throw_if_interrupted();
  }
  if (!input.delivery) {
    input.delivery = deliver();
  }
  ++input.users;
  return {&*input.delivery, [&input](const Delivery* /*delivery*/) {
            const std::scoped_lock lock(input.mutex);
            if (--input.users == 0) {
              input.delivery.reset();
            }
          }};
}

void SharedInputs::extend_key(const std::string& cell, const ExtendedKey& extended) {
  const std::scoped_lock lock(m_mutex);
  m_extended_keys.insert_or_assign(cell, extended);
}

std::optional<ExtendedKey> SharedInputs::extended_key(const std::string& cell) {
  const std::scoped_lock lock(m_mutex);
  const auto found = m_extended_keys.find(cell);
  return found == m_extended_keys.end() ? std::nullopt : std::optional(found->second);
}

const Paths* SharedInputs::tracked_files() {
  const std::scoped_lock lock(m_mutex);
  if (!m_has_listed) {
    m_tracked = m_list_tracked();
    m_has_listed = true;
  }
  return m_tracked ? &*m_tracked : nullptr;
}

}  // namespace ci_driver::inputs
