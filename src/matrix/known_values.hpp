#pragma once

#include <map>
#include <string>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// The values that `tier`, `platform.*`, `matrix.*`, `params.*`, `schedule` and an ending can have
/// in one matrix. It reports comparisons with any other value, which are most likely typos, and
/// text such as `OFF` that is used as a condition. Either would make a stage run or be skipped
/// unnoticed.
class KnownValues {
public:
  explicit KnownValues(const Matrix& matrix);

  void check(const LocatedTemplate& text, bool is_condition, Diagnostics& diagnostics) const;

private:
  void add(const std::string& path, const expr::Value& value);
  void check(const expr::Comparison& comparison, const Span& span, Diagnostics& diagnostics) const;
  void check_switch(const expr::Reference& reference, const Span& span,
                    Diagnostics& diagnostics) const;

  /// By path in lower case: what it may equal or, for a list, contain.
  std::map<std::string, expr::Array> m_values;
  std::map<std::string, expr::Array> m_items;
};

}  // namespace ci_driver::matrix
