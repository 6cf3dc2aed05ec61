#pragma once

#include "ci_driver/matrix/matrix.hpp"

// The passes of `load`, in order. Each goes on past the errors of those before it, so that one
// `check` shows them all.
namespace ci_driver::matrix {

[[nodiscard]] Matrix read_matrix(const yaml::Node& root, Diagnostics& diagnostics);
void check_names(const Matrix& matrix, Diagnostics& diagnostics);
void check_recipe_calls(const Matrix& matrix, Diagnostics& diagnostics);
void check_expressions(const Matrix& matrix, Diagnostics& diagnostics);
/// Checks that each job lists the secrets that its variables read.
void check_secret_variables(const Matrix& matrix, Diagnostics& diagnostics);
void check_free_text(const Matrix& matrix, Diagnostics& diagnostics);
void check_passed_through(const Matrix& matrix, Diagnostics& diagnostics);
void expand_cells(Matrix& matrix, Diagnostics& diagnostics);
/// Notes what each cell's expressions read, and which values of its needs. It needs a matrix with
/// no error.
void link_values(Matrix& matrix, Diagnostics& diagnostics);
/// Likewise for what each `with`, `setup` and `after` reads of its job's needs.
void link_calls(Matrix& matrix, Diagnostics& diagnostics);
/// Checks each `reuse-tests`, and notes it in its cell and in the cell that makes its keys file. It
/// expands recipes, and so needs a matrix with no error.
void link_keyed_stages(Matrix& matrix, Diagnostics& diagnostics);
void check_folders(const Matrix& matrix, Diagnostics& diagnostics);
void check_selectors(const Matrix& matrix, Diagnostics& diagnostics);
void warn_of_unused(const Matrix& matrix, Diagnostics& diagnostics);
/// It evaluates expressions, and so needs a matrix with no error.
void check_cells(const Matrix& matrix, Diagnostics& diagnostics);
void warn_of_obstacles_to_cutoff(const Matrix& matrix, Diagnostics& diagnostics);
void warn_of_idle_patterns(const Matrix& matrix, const Strings& files, Diagnostics& diagnostics);

}  // namespace ci_driver::matrix
