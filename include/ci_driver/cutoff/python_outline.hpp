#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ci_driver::cutoff {

/// A Python file, divided into the parts that a test may depend on.
struct PythonOutline {
  /// A function or method that lies in no other function.
  struct Function {
    std::string name;        ///< `Class.method`; unique in the file.
    std::size_t first_line;  ///< That of its first decorator, if it has one.
    std::size_t last_line;
    std::string digest;
  };

  std::vector<Function> functions;  ///< In the file's order.
  std::string names;                ///< A digest of the functions' names, in that order.
  std::string outside;              ///< A digest of the code that an import runs.
  /// The statements of that code which reach beyond the file's own names: `random.seed(0)`.
  std::string effects = {};
  /// Those of them that set an attribute or a variable of the environment: `numpy.tanh = f`.
  std::string patches = {};

  /// The function that has this line, or null.
  [[nodiscard]] const Function* function_at(std::size_t line) const;
};

/// Nothing if the text cannot be divided for certain, as with a string that never ends.
[[nodiscard]] std::optional<PythonOutline> outline_python(std::string_view path,
                                                          std::string_view bytes);

}  // namespace ci_driver::cutoff
