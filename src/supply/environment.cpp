#include "ci_driver/supply/environment.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/supply/wheel_sources.hpp"
#include "venv.hpp"

namespace ci_driver::supply {
namespace {

/// What a requirement leaves open, and every dependency, is resolved again after this long.
constexpr Duration k_longest_kept = std::chrono::hours(24);

std::string python_for(const EnvironmentOrder& order) {
  Strings wanted;
  for (const std::string& name : order.cell.wheels) {
    if (const auto& python = find_named(order.matrix.wheels, name)->python) {
      add_unique(wanted,
                 !python->empty() && is_digit(python->front()) ? "python" + *python : *python);
    }
  }
  if (wanted.size() > 1) {
    throw Mistake("its wheel sets share one environment, but ask for {}", join(wanted, " and "));
  }
  return wanted.empty() ? "python3" : wanted.front();
}

/// The commands that make an environment, and the key of all that they depend on.
class Recipe {
public:
  Recipe(const Services& services, const EnvironmentOrder& order)
      : m_services(services), m_order(order) {
    const std::string program = python_for(order);
    m_python = ask_python(program, order.workspace, order.env);
    m_steps.push_back({"virtual environment", {program, "-m", "venv", order.venv}, true});
    m_key.add("environment", "1").add("python", m_python.identity);
    for (const auto& [name, value] : order.env) {
      if (name.starts_with("PIP_")) {
        add_setting(name, value);
      }
    }
  }

  void add(const matrix::Wheels& wheels) {
    m_key.add("packages", join(wheels.packages, " "));
    Strings command = pip({"install", "--no-compile", "--progress-bar=off"});
    std::ranges::move(wheels.requirements ? from_index(wheels) : from_files(wheels),
                      std::back_inserter(command));
    // As a variable, because a pip from before 22.2 refuses the option.
    m_reports.push_back(m_order.venv.parent_path() / fmt::format("pip-{}.json", wheels.name));
    command.insert(command.begin(), {"env", "PIP_REPORT=" + m_reports.back().string()});
    m_steps.push_back({"wheels " + wheels.name, command});
  }

  [[nodiscard]] const std::vector<Installation>& steps() const { return m_steps; }
  /// Nothing if the same inputs may give another environment.
  [[nodiscard]] std::optional<std::string> key() const {
    return m_is_closed ? std::optional("environment-" + m_key.hex()) : std::nullopt;
  }

  /// After the steps have run.
  [[nodiscard]] std::vector<Package> packages() const {
    std::map<std::pair<std::string, std::string>, std::string> digests;
    for (const fs::path& file : m_reports) {
      const Json report = Json::parse(try_read_file(file).value_or(""), nullptr, false);
      for (const Json& item : json_at(report, "install")) {
        digests[{canonical_name(text_at(item, "metadata/name")),
                 text_at(item, "metadata/version")}] =
            replace_all(text_at(item, "download_info/archive_info/hash"), "sha256=", "");
      }
    }
    for (const Package& file : m_files) {
      digests[{file.name, file.version}] = file.sha256;
    }
    std::vector<Package> packages;
    for (const auto& [name, version] : installed_versions(m_order.venv)) {
      packages.push_back({name, version, digests[{name, version}]});
    }
    return packages;
  }

private:
  void add_setting(const std::string& name, const std::string& value) {
    m_key.add(name, value);
    if (name == "PIP_CONSTRAINT" || name == "PIP_REQUIREMENT") {
      add_requirements(words(value));
    }
    for (const std::string& place : name == "PIP_FIND_LINKS" ? words(value) : Strings()) {
      m_key.add("links", describe_links(place, m_order.workspace));
    }
  }

  void add_requirements(const Strings& files) {
    const auto text = closed_requirements(files, m_order.workspace);
    m_is_closed &= text.has_value();
    m_key.add("requirements", text.value_or(""));
  }

  [[nodiscard]] Strings pip(Strings arguments) const {
    arguments.insert(arguments.begin(), {m_order.venv / "bin/python", "-m", "pip", "--no-input",
                                         "--disable-pip-version-check"});
    return arguments;
  }

  /// With `packages`, the files only say which versions of them to take.
  Strings from_index(const matrix::Wheels& wheels) {
    add_requirements(values_of(*wheels.requirements));
    Strings arguments = wheels.packages;
    for (const matrix::Word& file : *wheels.requirements) {
      arguments.insert(arguments.end(),
                       {wheels.packages.empty() ? "--requirement" : "--constraint", file.value});
    }
    return arguments;
  }

  /// Named by file, so that pip cannot take a package from an index instead.
  Strings from_files(const matrix::Wheels& wheels) {
    const auto pin = m_order.pins.contains(wheels.name)
                         ? std::optional(m_order.pins.at(wheels.name))
                         : std::nullopt;
    const Strings all =
        gather_wheels(m_services, {m_order.matrix, m_order.cell, wheels, m_order.workspace,
                                   m_order.venv.parent_path() / "wheels" / wheels.name, pin});
    Strings files;
    try {
      files = choose_wheels(all, wheels.packages, m_python);
    } catch (const Mistake& mistake) {
      throw Mistake("wheel set '{}' {}", wheels.name, mistake.what());
    }
    Strings uninstall = pip({"uninstall", "--yes", "--quiet", "--quiet"});
    for (const std::string& file : files) {
      const WheelName name = *parse_wheel_name(file);
      m_files.push_back({name.package, name.version, sha256_of_file(file)});
      m_key.add(fs::path(file).filename().native(), m_files.back().sha256);
      uninstall.push_back(name.package);
    }
    // pip would keep an earlier set's build that has the same version number.
    if (m_steps.size() > 1) {
      m_steps.push_back({"make way for " + wheels.name, uninstall});
    }
    return files;
  }

  const Services& m_services;
  const EnvironmentOrder& m_order;
  Python m_python;
  std::vector<Installation> m_steps;
  std::vector<fs::path> m_reports;
  std::vector<Package> m_files;
  Hasher m_key;
  bool m_is_closed = true;
};

std::string to_note(const std::vector<Package>& packages) {
  std::string note;
  for (const auto& [name, version, digest] : packages) {
    note += fmt::format("{} {} {}\n", name, version, digest);
  }
  return note;
}

std::vector<Package> from_note(const std::string& note) {
  std::vector<Package> packages;
  for (const std::string& line : words(note, "\n")) {
    Strings fields = words(line);
    fields.resize(3);
    packages.push_back({fields[0], fields[1], fields[2]});
  }
  return packages;
}

std::optional<Environment> restore(const store::Store& store, const std::string& key,
                                   const fs::path& venv) {
  const std::vector<store::Entry> found = store.find_here(key);
  if (found.empty() || seconds_since_1970() - found.front().saved > k_longest_kept.count()) {
    return std::nullopt;
  }
  auto loan = store.restore(key, {.path = venv, .after = [&](const store::Entry& entry) {
                                    relocate(venv, value_or(entry.notes, "made-at"));
                                  }});
  return loan ? std::optional(Environment{from_note(value_or(loan->entry().notes, "packages")),
                                          true, std::move(loan)})
              : std::nullopt;
}

}  // namespace

Environment provide_environment(const Services& services, const EnvironmentOrder& order,
                                const std::function<void(const Installation&)>& install) {
  Recipe recipe(services, order);
  for (const std::string& name : order.cell.wheels) {
    recipe.add(*find_named(order.matrix.wheels, name));
  }
  const auto key = recipe.key();
  std::optional<store::Claim> claim;
  if (key) {
    claim = services.store.claim(
        *key, [] { log::info("waiting for another job to make the same environment"); });
    if (auto environment = restore(services.store, *key, order.venv)) {
      return std::move(*environment);
    }
  }
  remove_tree(order.venv);
  std::ranges::for_each(recipe.steps(), install);
  Environment environment{recipe.packages()};
  if (key) {
    environment.loan = services.store.try_save_and_lend(
        "the environment", *key, order.venv,
        {{"made-at", order.venv}, {"packages", to_note(environment.packages)}});
  }
  return environment;
}

Strings rehearse_environment(const Services& services, const EnvironmentOrder& order) {
  Strings lines;
  std::size_t shown = 0;
  std::optional<Recipe> recipe;
  for (const std::string& name : order.cell.wheels) {
    const matrix::Wheels& wheels = *find_named(order.matrix.wheels, name);
    Strings comments;
    try {
      if (!recipe) {
        recipe.emplace(services, order);
      }
      if (is_downloaded(wheels)) {
        comments.push_back(
            fmt::format("# wheel set '{}' is downloaded from GitHub, and installed", name));
      } else {
        recipe->add(wheels);
      }
    } catch (const std::runtime_error& error) {
      comments.push_back(fmt::format("# for now, {}", error.what()));
    }
    for (; recipe && shown < recipe->steps().size(); ++shown) {
      lines.push_back(shell_join(recipe->steps()[shown].command));
    }
    std::ranges::move(comments, std::back_inserter(lines));
  }
  return lines;
}

}  // namespace ci_driver::supply
