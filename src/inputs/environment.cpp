#include "ci_driver/inputs/environment.hpp"

#include <span>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/remembered_digest.hpp"
#include "ci_driver/base/variables.hpp"
#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/inputs/wheel_sources.hpp"
#include "pip_inputs.hpp"
#include "venv.hpp"

namespace ci_driver::inputs {
namespace {

/// The place of a lasting folder differs between cells, and is no part of an environment's key.
std::vector<PipSetting> settings_for(const VenvRequest& request, const fs::path& home) {
  constexpr const char* cache_variable = "PIP_CACHE_DIR";
  StringMap env = request.env;
  if (std::ranges::any_of(request.cell.folders, [&](const matrix::Folder& folder) {
        return has(values_of(folder.env), cache_variable);
      })) {
    env.erase(cache_variable);
  }
  return pip_settings(env, request.workspace, home);
}

/// A stored environment is made again after this long, so that pip can take newer versions.
constexpr Duration k_longest_kept = std::chrono::hours(24);

std::string python_for(const VenvRequest& request) {
  Strings wanted;
  for (const matrix::Wheels& wheels : request.matrix.wheels_of(request.cell)) {
    if (const auto& python = wheels.python) {
      add_unique(wanted,
                 !python->empty() && is_digit(python->front()) ? "python" + *python : *python);
    }
  }
  if (wanted.size() > 1) {
    throw UserError("its wheel sets share one environment, but ask for {}", join(wanted, " and "));
  }
  return wanted.empty() ? "python3" : wanted.front();
}

Json read_pip_report(const fs::path& file) {
  return Json::parse(try_read_file(file).value_or(""), nullptr, false);
}

/// The options that override those of `settings` that would make pip install outside `venv`.
Strings options_against(const std::vector<PipSetting>& settings, const fs::path& venv) {
  const StringMap overrides{{"user", "--no-user"},
                            {"target", "--target="},
                            {"root", "--root=/"},
                            {"prefix", "--prefix=" + venv.string()}};
  Strings options;
  for (const auto& [name, option] : overrides) {
    if (find_named(settings, name)) {
      options.push_back(option);
    }
  }
  return options;
}

/// The commands that make an environment, and the key of all that they depend on.
class Recipe {
public:
  Recipe(const Services& services, const VenvRequest& request)
      : m_services(services),
        m_request(request),
        m_python(ask_python(python_for(request), request.workspace, request.env)),
        m_inputs(request.workspace, m_python.home) {
    m_steps.push_back(
        {"virtual environment", {python_for(request), "-Im", "venv", request.venv}, true});
    m_inputs.add("environment", "2");
    m_inputs.add("python", m_python.identity);
    const std::vector<PipSetting> settings = settings_for(request, m_python.home);
    for (const PipSetting& setting : settings) {
      m_inputs.add_setting(setting);
    }
    m_overrides = options_against(settings, request.venv);
  }

  void add(const matrix::Wheels& wheels) {
    m_inputs.add("set", join(wheels.packages, " "));
    Strings command = pip({"install", "--no-compile", "--progress-bar=off"});
    std::ranges::copy(m_overrides, std::back_inserter(command));
    std::ranges::move(wheels.requirements ? from_index(wheels) : from_files(wheels),
                      std::back_inserter(command));
    m_reports.push_back(m_request.venv.parent_path() / fmt::format("pip-{}.json", wheels.name));
    // The report is a variable, because a pip from before 22.2 refuses the option. PYTHONPATH would
    // reach the builds that pip starts.
    command.insert(command.begin(),
                   {"env", "-u", "PYTHONPATH", "PIP_REPORT=" + m_reports.back().string()});
    m_steps.push_back({"wheels " + wheels.name, command});
  }

  [[nodiscard]] const Python& python() const { return m_python; }
  /// The first step makes the empty environment.
  [[nodiscard]] const std::vector<Installation>& steps() const { return m_steps; }
  /// Identifies the environment. Gives nothing if the same inputs may give another one.
  [[nodiscard]] std::optional<std::string> digest() const { return m_inputs.digest(); }

  /// After the steps have run: whether pip has reported that it built nothing from source.
  [[nodiscard]] bool took_only_wheels() const {
    return std::ranges::all_of(m_reports, [](const fs::path& file) {
      const Json report = read_pip_report(file);
      return report.is_object() &&
             std::ranges::all_of(json_at(report, "install"), [](const Json& item) {
               return contains(text_at(item, "download_info/url"), ".whl");
             });
    });
  }

  /// What is installed, once the steps have run.
  [[nodiscard]] std::vector<Package> packages() const {
    std::map<std::pair<std::string, std::string>, std::string> digests;
    for (const fs::path& file : m_reports) {
      const Json report = read_pip_report(file);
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
    for (const auto& [name, version] : installed_versions(m_request.venv)) {
      packages.push_back({name, version, digests[{name, version}]});
    }
    return packages;
  }

private:
  /// A pip command. It ignores PYTHONPATH, or it would not install the packages that it finds
  /// there.
  [[nodiscard]] Strings pip(Strings arguments) const {
    arguments.insert(arguments.begin(), {m_request.venv / "bin/python", "-Im", "pip", "--no-input",
                                         "--disable-pip-version-check"});
    return arguments;
  }

  /// pip's arguments for a set of `requirements`. With `packages`, the files only constrain
  /// versions.
  Strings from_index(const matrix::Wheels& wheels) {
    for (const std::string& package : wheels.packages) {
      m_inputs.add_package(package);
    }
    Strings arguments = wheels.packages;
    for (const matrix::LocatedString& file : *wheels.requirements) {
      m_inputs.add_requirements(file.value);
      arguments.insert(arguments.end(),
                       {wheels.packages.empty() ? "--requirement" : "--constraint", file.value});
    }
    return arguments;
  }

  /// pip's arguments for any other set. They name files, so that pip cannot use an index instead.
  Strings from_files(const matrix::Wheels& wheels) {
    const auto resolved = m_request.resolved_wheels.contains(wheels.name)
                              ? std::optional(m_request.resolved_wheels.at(wheels.name))
                              : std::nullopt;
    const Strings all = gather_wheels(
        m_services, {m_request.matrix, m_request.cell, wheels, m_request.workspace,
                     m_request.venv.parent_path() / "wheels" / wheels.name, resolved});
    Strings files;
    try {
      files = choose_wheels(all, wheels.packages, m_python);
    } catch (const UserError& error) {
      throw UserError("wheel set '{}' {}", wheels.name, error.what());
    }
    Strings uninstall = pip({"uninstall", "--yes", "--quiet", "--quiet"});
    for (const std::string& file : files) {
      const WheelName name = *parse_wheel_name(file);
      m_files.push_back({name.package, name.version, remembered_sha256(file, m_request.workspace)});
      m_inputs.add(fs::path(file).filename().native(), m_files.back().sha256);
      uninstall.push_back(name.package);
    }
    // pip would keep an earlier set's build that has the same version number.
    if (m_steps.size() > 1) {
      m_steps.push_back({"make way for " + wheels.name, uninstall});
    }
    return files;
  }

  const Services& m_services;
  const VenvRequest& m_request;
  Python m_python;
  std::vector<Installation> m_steps;
  std::vector<fs::path> m_reports;
  std::vector<Package> m_files;
  Strings m_overrides;
  PipInputs m_inputs;
};

/// Where in the store an environment may be.
struct EnvironmentKeys {
  std::string of_wheels;
  /// A build from source may read any variable, as `CFLAGS` or `PYTORCH_ROCM_ARCH`.
  std::string of_source_builds;
};

/// Whether the variable only says which job this is, or where it runs.
bool describes_the_job(std::string_view name) {
  const Strings patterns{"CI_DRIVER_*", "GITHUB_*", "RUNNER_*", "ACTIONS_*", "VIRTUAL_ENV"};
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return matches_wildcard(pattern, name); });
}

EnvironmentKeys environment_keys(const std::string& digest, const StringMap& env) {
  Hasher with_variables;
  with_variables.add("inputs", digest);
  for (const auto& [name, value] : env) {
    if (!is_harmless_variable(name) && !describes_the_job(name)) {
      with_variables.add(name, value);
    }
  }
  return {"environment-" + digest, "environment-" + with_variables.hex()};
}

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

std::optional<store::Entry> find_recent(const store::Store& store, const std::string& key) {
  std::vector<store::Entry> found = store.find_here(key);
  if (found.empty() || seconds_since_1970() - found.front().saved > k_longest_kept.count()) {
    return std::nullopt;
  }
  return std::move(found.front());
}

std::optional<Environment> restore(const store::Store& store, const std::string& key,
                                   const fs::path& venv) {
  if (!find_recent(store, key)) {
    return std::nullopt;
  }
  auto restored = store.restore(key, {.path = venv, .after = [&](const store::Entry& entry) {
                                        relocate(venv, value_or(entry.notes, "made-at"));
                                      }});
  if (!restored) {
    return std::nullopt;
  }
  return Environment{from_note(value_or(restored->entry().notes, "packages")), true,
                     std::move(restored)};
}

/// Replaces `venv` with an environment that has only pip. `python -m venv` spends seconds on
/// installing that, so `create` is called only if the store has no copy of what it made.
void provide_empty(const store::Store& store, const Python& python, const fs::path& venv,
                   const std::function<void()>& create) {
  Hasher interpreter;
  interpreter.add("python", python.identity);
  const std::string key = "empty-environment-" + interpreter.hex();
  remove_tree(venv);
  if (const auto entry = find_recent(store, key)) {
    // If another cell has just replaced the entry, the copy may hold that cell's paths.
    if (store.in_scope(entry->scope).copy(*entry, venv) && find_recent(store, key) == entry) {
      relocate(venv, value_or(entry->notes, "made-at"));
      return;
    }
    remove_tree(venv);
  }
  create();
  try {
    std::ignore = store.save(key, venv, {{"made-at", venv}});
  } catch (const std::runtime_error& error) {
    log::warning("the empty environment was not stored: {}", error.what());
  }
}

}  // namespace

Environment provide_environment(const Services& services, const VenvRequest& request,
                                const std::function<void(const Installation&)>& install) {
  Recipe recipe(services, request);
  for (const matrix::Wheels& wheels : request.matrix.wheels_of(request.cell)) {
    recipe.add(wheels);
  }
  std::optional<EnvironmentKeys> keys;
  std::optional<store::Claim> claim;
  if (const auto digest = recipe.digest()) {
    keys = environment_keys(*digest, request.env);
    claim = services.store.claim(
        keys->of_wheels, [] { log::info("waiting for another job to make the same environment"); });
    for (const std::string& key : {keys->of_wheels, keys->of_source_builds}) {
      if (auto environment = restore(services.store, key, request.venv)) {
        return std::move(*environment);
      }
    }
  }
  provide_empty(services.store, recipe.python(), request.venv,
                [&] { install(recipe.steps().front()); });
  std::ranges::for_each(std::span(recipe.steps()).subspan(1), install);
  Environment environment{recipe.packages()};
  if (keys) {
    environment.restored = services.store.try_save_and_keep(
        "the environment", recipe.took_only_wheels() ? keys->of_wheels : keys->of_source_builds,
        request.venv, {{"made-at", request.venv}, {"packages", to_note(environment.packages)}});
  }
  return environment;
}

std::string digest_of_wheel_sets(const VenvRequest& request) {
  if (!request.cell.has_wheels()) {
    return "";
  }
  const fs::path home = value_or(request.env, "HOME");
  PipInputs inputs(request.workspace, home);
  for (const PipSetting& setting : settings_for(request, home)) {
    inputs.add_setting(setting);
  }
  for (const matrix::Wheels& wheels : request.matrix.wheels_of(request.cell)) {
    inputs.add("set", join(wheels.packages, " "));
    inputs.add("python", wheels.python.value_or(""));
    inputs.add("instead", wheels.instead.value_or(""));
    inputs.add("pin", value_or(request.resolved_wheels, wheels.name));
    for (const auto& file : wheels.requirements.value_or(matrix::LocatedStrings())) {
      inputs.add_requirements(file.value);
    }
  }
  return inputs.partial_digest();
}

Strings copied_sources(const fs::path& venv) {
  Strings sources;
  for (const std::string& python : names_in(venv / "lib")) {
    const fs::path packages = venv / "lib" / python / "site-packages";
    for (const std::string& name : names_in(packages)) {
      // pip writes this file for what it did not take from an index (PEP 610).
      const Json origin = Json::parse(
          try_read_file(packages / name / "direct_url.json").value_or(""), nullptr, false);
      if (!json_at(origin, "dir_info").is_object() ||
          json_at(origin, "dir_info/editable") == true) {
        continue;
      }
      const std::string record = try_read_file(packages / name / "RECORD").value_or("");
      for (const std::string& line : words(record, "\n")) {
        if (std::string path = line.substr(0, line.find(','));
            !contains(path, ".dist-info/") && !path.ends_with(".pyc")) {
          sources.push_back(std::move(path));
        }
      }
    }
  }
  return sources;
}

Strings dry_run_environment(const Services& services, const VenvRequest& request) {
  Strings lines;
  std::size_t shown = 0;
  std::optional<Recipe> recipe;
  for (const matrix::Wheels& wheels : request.matrix.wheels_of(request.cell)) {
    Strings comments;
    try {
      if (!recipe) {
        recipe.emplace(services, request);
      }
      if (is_downloaded(wheels)) {
        comments.push_back(
            fmt::format("# wheel set '{}' is downloaded from GitHub, and installed", wheels.name));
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

}  // namespace ci_driver::inputs
