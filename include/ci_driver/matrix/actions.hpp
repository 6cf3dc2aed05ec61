#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// `actions/cache` for `actions/cache/restore@v6`.
[[nodiscard]] std::string action_repository(std::string_view action);

/// The matrix's pin for an action, or else the built-in one.
[[nodiscard]] std::optional<Pin> find_pin(const Matrix& matrix, std::string_view action);

/// A value of a `setup` or `after` step, in GitHub's dialect. Throws a SyntaxError.
[[nodiscard]] expr::Template parse_passed_through(std::string_view text, bool is_condition);

/// The first of the job's `after` steps that may run when nothing has failed. Null if there is
/// none.
[[nodiscard]] const yaml::Node* first_step_after_a_pass(const Job& job);

/// Visits each text of `node` that has an expression, except those that do not parse. A list may
/// hold steps, whose `if` is one too.
void for_each_passed_through(const yaml::Node& node,
                             const std::function<void(const expr::Template&, const Span&)>& visit);

/// Visits each reference in those texts, with the position of its text.
void for_each_reference(const yaml::Node& node,
                        const std::function<void(const expr::Reference&, const Span&)>& visit);

}  // namespace ci_driver::matrix
