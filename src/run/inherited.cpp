#include "ci_driver/run/inherited.hpp"

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/base/variables.hpp"
#include "secret_names.hpp"

namespace ci_driver::run {

StringMap inherited_variables(const matrix::Matrix& matrix, const StringMap& env) {
  const Strings secrets = secret_names(matrix, env);
  StringMap inherited;
  for (const auto& [name, value] : env) {
    if (!is_harmless_variable(name) && !has(secrets, name) && !find_named(matrix.env, name)) {
      inherited[valid_utf8(name)] = value;
    }
  }
  return inherited;
}

}  // namespace ci_driver::run
