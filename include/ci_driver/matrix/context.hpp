#pragma once

#include <optional>
#include <string>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// What a cell's expressions can see that the matrix does not say.
struct EvalContext {
  Tier tier = Tier::presubmit;
  Strings changed_areas = {};
  // Left as they are, these are unknown, and keep a fingerprint free of the checkout's location.
  std::string workspace = "<workspace>";
  std::string scratch = "<scratch>";
  std::string venv = "<venv>";
  std::string temp = "<temp>";
};

[[nodiscard]] expr::Value platform_value(const Platform& platform);
[[nodiscard]] expr::Value changed_value(const Matrix& matrix, const Strings& changed_areas);

/// `platform`, `matrix` and `shard`: all that `needs` and `outputs` can use.
[[nodiscard]] expr::Context timeless_context(const Cell& cell);
[[nodiscard]] expr::Context full_context(const Matrix& matrix, const Cell& cell,
                                         const EvalContext& eval_context);

/// These throw a UserError that says where `text` stands.
[[nodiscard]] expr::Value evaluate(const LocatedTemplate& text, const expr::Context& context);
[[nodiscard]] std::string render(const LocatedTemplate& text, const expr::Context& context);
/// An entry that evaluates to a list adds its items, and one that evaluates to nothing adds none.
[[nodiscard]] Strings render_list(const LocatedTemplates& texts, const expr::Context& context);

}  // namespace ci_driver::matrix
