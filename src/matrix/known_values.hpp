#pragma once

#include <map>
#include <string>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// All that `tier`, `platform.*` and `matrix.*` ever are in one matrix. A comparison with anything
/// else is most likely a typo, and one that would skip a stage in silence. So would taking
/// the text `OFF` for true.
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
