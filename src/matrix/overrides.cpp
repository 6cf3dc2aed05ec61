#include "ci_driver/matrix/overrides.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/suggest.hpp"

namespace ci_driver::matrix {
namespace {

/// Whether `cell` needs `other` for more than the wheels that now come from elsewhere.
bool still_needs(const Matrix& matrix, const Cell& cell, std::size_t other) {
  return has(cell.named_needs, other) ||
         std::ranges::any_of(cell.wheel_makers, [&](const auto& entry) {
           return !find_named(matrix.wheels, entry.first)->instead && has(entry.second, other);
         });
}

}  // namespace

void override_wheels(Matrix& matrix, const std::string& name, const std::string& source) {
  Wheels* wheels = find_named(matrix.wheels, name);
  if (!wheels) {
    throw UserError(
        "unknown wheel set '{}'; {}", name,
        matrix.wheels.empty() ? "the matrix has none" : suggest(name, names_of(matrix.wheels)));
  }
  const std::string kind = source.substr(0, source.find(':'));
  const std::string value = source.substr(std::min(kind.size() + 1, source.size()));
  if (kind == "dir" && !value.empty()) {
    wheels->dir = value;
    wheels->github.reset();
    wheels->requirements.reset();
  } else if (!(kind == "run" && parse_unsigned(value)) &&
             !(kind == "commit" && is_hex(value, 40))) {
    throw UserError(
        "'{}' is no source of wheels; write run:ID, dir:PATH, or commit:SHA with all 40 digits",
        source);
  } else if (wheels->github) {
    wheels->github->ref = source;
  } else if (!wheels->job) {
    throw UserError("wheel set '{}' comes from no workflow run, so only dir:PATH can replace it",
                    name);
  }
  wheels->instead = source;
  for (Cell& cell : matrix.cells) {
    std::erase_if(cell.needs, [&](std::size_t other) { return !still_needs(matrix, cell, other); });
  }
}

}  // namespace ci_driver::matrix
