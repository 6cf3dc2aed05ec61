#include "ci_driver/matrix/overrides.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/suggest.hpp"

namespace ci_driver::matrix {
namespace {

/// Throws a UserError if `source` cannot replace the source of these wheels.
void set_source(Wheels& wheels, const std::string& source) {
  const std::string kind = source.substr(0, source.find(':'));
  const std::string value = source.substr(std::min(kind.size() + 1, source.size()));
  if (kind == "dir" && !value.empty()) {
    wheels.dir = value;
    wheels.github.reset();
    wheels.requirements.reset();
  } else if (!(kind == "run" && parse_unsigned(value)) &&
             !(kind == "commit" && is_hex(value, 40))) {
    throw UserError(
        "'{}' is no source of wheels; write run:ID, dir:PATH, or commit:SHA with all 40 digits",
        source);
  } else if (wheels.github) {
    wheels.github->ref = source;
  } else if (!wheels.job) {
    throw UserError("wheel set '{}' comes from no workflow run, so only dir:PATH can replace it",
                    wheels.name);
  }
  wheels.instead = source;
}

/// Whether the edge exists only for wheels that now all come from elsewhere.
bool is_replaced(const Matrix& matrix, const Dependency& dependency) {
  return dependency.kind == Dependency::Kind::wheel_builder &&
         std::ranges::all_of(dependency.builds, [&](const std::string& name) {
           return find_named(matrix.wheels, name)->instead.has_value();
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
  set_source(*wheels, source);
  for (Cell& cell : matrix.cells) {
    for (Dependency& dependency : cell.dependencies) {
      if (is_replaced(matrix, dependency)) {
        dependency.kind = Dependency::Kind::replaced_builder;
      }
    }
  }
}

Cell cell_with_only(const Matrix& matrix, const Wheels& wheels) {
  const Cell* user = matrix.first_user_of(wheels);
  Cell cell = user ? *user : Cell();
  std::erase_if(cell.dependencies, [](const Dependency& dependency) {
    return dependency.kind == Dependency::Kind::wheels;
  });
  cell.dependencies.push_back(
      {static_cast<std::size_t>(&wheels - matrix.wheels.data()), Dependency::Kind::wheels});
  return cell;
}

}  // namespace ci_driver::matrix
