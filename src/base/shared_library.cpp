#include "ci_driver/base/shared_library.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "ci_driver/base/error.hpp"

namespace ci_driver {

bool is_statically_linked() {
  return ::getauxval(AT_BASE) == 0;  // No dynamic loader was started.
}

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!handle) {
    return std::nullopt;
  }
  SharedLibrary library;
  library.m_name = name;
  library.m_handle = {handle, ::dlclose};
  return library;
}

void* SharedLibrary::symbol(const char* name) const {
  void* found = ::dlsym(m_handle.get(), name);
  if (!found) {
    throw InfraError("{} has no {}", m_name, name);
  }
  return found;
}

}  // namespace ci_driver
