#pragma once

#include <charconv>
#include <string_view>
#include <utility>

#include "ci_driver/store/entry.hpp"

namespace ci_driver::store {

/// Takes fields that each end in a NUL.
class FieldReader {
public:
  explicit FieldReader(std::string_view bytes) : m_rest(bytes) {}

  [[nodiscard]] bool at_end() const { return m_rest.empty(); }

  std::string_view text() {
    const std::size_t end = m_rest.find('\0');
    if (end == std::string_view::npos) {
      throw Damaged("its index is cut short");
    }
    return std::exchange(m_rest, m_rest.substr(end + 1)).substr(0, end);
  }

  void read(auto& number) {
    const std::string_view field = text();
    if (const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
        error != std::errc() || end != field.end()) {
      throw Damaged("its index has a bad number");
    }
  }

private:
  std::string_view m_rest;
};

}  // namespace ci_driver::store
