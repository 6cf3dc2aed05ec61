#include "ci_driver/matrix/load.hpp"

#include "ci_driver/yaml/parse.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

std::optional<Matrix> run_passes(std::string file_name, std::string_view bytes,
                                 const Strings* files, Diagnostics& diagnostics) {
  const auto root = yaml::parse(std::move(file_name), bytes, diagnostics);
  if (!root) {
    return std::nullopt;
  }
  Matrix matrix = read_matrix(*root, diagnostics);
  check_names(matrix, diagnostics);
  check_recipe_calls(matrix, diagnostics);
  check_expressions(matrix, diagnostics);
  check_secret_variables(matrix, diagnostics);
  check_free_text(matrix, diagnostics);
  check_passed_through(matrix, diagnostics);
  expand_cells(matrix, diagnostics);
  if (!diagnostics.has_errors()) {
    link_values(matrix, diagnostics);
    link_calls(matrix, diagnostics);
    link_keyed_stages(matrix, diagnostics);
  }
  check_folders(matrix, diagnostics);
  check_selectors(matrix, diagnostics);
  warn_of_unused(matrix, diagnostics);
  if (files) {
    warn_of_idle_patterns(matrix, *files, diagnostics);
  }
  if (files && !diagnostics.has_errors()) {
    check_cells(matrix, diagnostics);
  }
  if (files && !diagnostics.has_errors()) {
    warn_of_obstacles_to_cutoff(matrix, diagnostics);
  }
  return diagnostics.has_errors() ? std::nullopt : std::optional(std::move(matrix));
}

}  // namespace

std::optional<Matrix> load(std::string file_name, std::string_view bytes,
                           Diagnostics& diagnostics) {
  return run_passes(std::move(file_name), bytes, nullptr, diagnostics);
}

std::optional<Matrix> check(std::string file_name, std::string_view bytes, const Strings& files,
                            Diagnostics& diagnostics) {
  return run_passes(std::move(file_name), bytes, &files, diagnostics);
}

}  // namespace ci_driver::matrix
