#pragma once

#include <clocale>
#include <type_traits>

#include "ci_driver/base/handle.hpp"

namespace ci_driver::archive {

/// Sets this thread's locale while it exists. libarchive converts a zip file's names to that
/// locale, and refuses what does not fit.
class Utf8Locale {
public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { ::uselocale(m_earlier); }

private:
  Handle<std::remove_pointer_t<locale_t>, ::freelocale> m_locale{
      ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)};
  locale_t m_earlier = ::uselocale(m_locale.get());
};

}  // namespace ci_driver::archive
