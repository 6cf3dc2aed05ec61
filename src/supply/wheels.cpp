#include "ci_driver/supply/wheels.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/selector.hpp"

namespace ci_driver::supply {
namespace {

/// As packaging tools compare names: `IREE.base_compiler` is `iree-base-compiler`.
std::string canonical_name(std::string_view name) {
  return join(words(lower_ascii(name), "-_."), "-");
}

Strings wheel_files(const matrix::Matrix& matrix, const matrix::Cell& cell,
                    const matrix::Wheels& wheels, const fs::path& workspace) {
  Strings places;
  if (wheels.dir) {
    places.push_back(*wheels.dir);
  }
  for (const std::size_t need : wheels.job ? cell.needs : std::vector<std::size_t>()) {
    if (matrix::selects(matrix::render(*wheels.job, timeless_context(cell)), matrix.cells[need])) {
      std::ranges::copy(matrix.cells[need].outputs, std::back_inserter(places));
    }
  }
  Strings files;
  for (const std::string& place : places) {
    for (const std::string& pattern : {place, place + "/**/*.whl"}) {
      for (const fs::path& file : expand_path(workspace, pattern)) {
        if (file.extension() == ".whl") {
          add_unique(files, file.string());
        }
      }
    }
  }
  if (files.empty()) {
    throw Mistake("wheel set '{}' has no .whl file in {}", wheels.name,
                  places.empty() ? "its job's outputs" : join(places, ", "));
  }
  return files;
}

/// Named by file, so that pip cannot take a package from an index instead.
Strings choose_wheels(const matrix::Wheels& wheels, const Strings& files) {
  if (wheels.packages.empty()) {
    return files;
  }
  Strings names;
  for (const fs::path file : files) {
    names.push_back(file.filename());
  }
  Strings chosen;
  for (const std::string& package : wheels.packages) {
    const std::size_t before = chosen.size();
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (canonical_name(names[i].substr(0, names[i].find('-'))) == canonical_name(package)) {
        chosen.push_back(files[i]);
      }
    }
    if (chosen.size() != before + 1) {
      throw Mistake("wheel set '{}' has {} wheel of {} among: {}", wheels.name,
                    chosen.size() == before ? "no" : "more than one", package,
                    join_some(names, 12));
    }
  }
  return chosen;
}

}  // namespace

Strings create_environment(const matrix::Matrix& matrix, const matrix::Cell& cell,
                           const fs::path& venv) {
  Strings wanted;
  for (const std::string& name : cell.wheels) {
    if (const auto& python = find_named(matrix.wheels, name)->python) {
      add_unique(wanted,
                 !python->empty() && is_digit(python->front()) ? "python" + *python : *python);
    }
  }
  if (wanted.size() > 1) {
    throw Mistake("its wheel sets share one environment, but ask for {}", join(wanted, " and "));
  }
  return {wanted.empty() ? "python3" : wanted.front(), "-m", "venv", venv};
}

Strings install_wheels(const matrix::Matrix& matrix, const matrix::Cell& cell,
                       const matrix::Wheels& wheels, const fs::path& workspace,
                       const fs::path& venv) {
  if (wheels.github) {
    throw Fault("this version cannot fetch wheel set '{}' from GitHub", wheels.name);
  }
  Strings command{venv / "bin/python",
                  "-m",
                  "pip",
                  "install",
                  "--no-compile",
                  "--no-input",
                  "--disable-pip-version-check",
                  "--progress-bar=off"};
  if (!wheels.requirements) {
    std::ranges::move(choose_wheels(wheels, wheel_files(matrix, cell, wheels, workspace)),
                      std::back_inserter(command));
    return command;
  }
  // With `packages`, the file only says which versions of them to take.
  for (const matrix::Word& file : *wheels.requirements) {
    command.insert(command.end(),
                   {wheels.packages.empty() ? "--requirement" : "--constraint", file.value});
  }
  command.insert(command.end(), wheels.packages.begin(), wheels.packages.end());
  return command;
}

}  // namespace ci_driver::supply
