#pragma once

#include <memory>
#include <optional>
#include <string>

namespace ci_driver {

/// Whether this program is statically linked. If so, it can load a shared library only on a host
/// that has the glibc version that it was built with.
[[nodiscard]] bool is_statically_linked();

/// A shared library that is loaded at run time. It stays loaded for the life of the process.
class SharedLibrary {
public:
  /// Loads the library, or returns nothing if it is not installed.
  [[nodiscard]] static std::optional<SharedLibrary> open(const std::string& name);

  /// Looks up a function. Throws an InfraError if the library lacks it.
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
