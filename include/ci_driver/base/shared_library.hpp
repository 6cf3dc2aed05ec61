#pragma once

#include <memory>
#include <optional>
#include <string>

namespace ci_driver {

/// Then it can load a library only on a host that has its own version of glibc.
[[nodiscard]] bool is_statically_linked();

/// A library loaded when it is first wanted. It stays for the life of the process.
class SharedLibrary {
public:
  /// Nothing if it is not installed.
  [[nodiscard]] static std::optional<SharedLibrary> open(const std::string& name);

  /// Throws an InfraError if the library lacks it.
  template <typename Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

private:
  [[nodiscard]] void* symbol(const char* name) const;

  std::string m_name;
  std::shared_ptr<void> m_handle;
};

}  // namespace ci_driver
