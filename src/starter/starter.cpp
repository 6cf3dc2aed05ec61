#include "ci_driver/starter/starter.hpp"

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/mustache.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/importer/labels.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "prose.hpp"
#include "pyproject.hpp"

namespace ci_driver::starter {
namespace {

/// A list in YAML's flow style, which JSON is.
std::string flow(const Strings& texts) {
  Strings quoted;
  std::ranges::transform(texts, std::back_inserter(quoted), [](const std::string& text) {
    return is_word(text, "._-/") ? text : compact(text);
  });
  return "[" + join(quoted, ", ") + "]";
}

/// Runners are named under `runs-on`, or under a matrix's key that it refers to.
void collect_runners(const yaml::Node& node, bool names_runners, bool in_matrix,
                     std::vector<Strings>& runners) {
  const bool is_labels = node.is_list() && std::ranges::all_of(node.items, &yaml::Node::is_scalar);
  if (names_runners && (node.is_scalar() || (is_labels && !in_matrix))) {
    Strings labels;
    std::ranges::transform(node.is_scalar() ? std::vector{node} : node.items,
                           std::back_inserter(labels), &yaml::Node::text);
    if (!contains(join(labels, ""), "${{")) {
      add_unique(runners, labels);
    }
    return;
  }
  for (const yaml::Node& item : node.items) {
    collect_runners(item, names_runners, false, runners);
  }
  for (const yaml::Entry& entry : node.entries) {
    const bool is_runner_key = has(Strings{"runs-on", "os", "runner", "runs_on"}, entry.name);
    collect_runners(entry.value, is_runner_key, entry.name == "matrix" || in_matrix, runners);
  }
}

std::vector<Strings> runners_in(const StringMap& workflows) {
  std::vector<Strings> runners;
  for (const auto& [name, text] : workflows) {
    Diagnostics ignored;
    collect_runners(yaml::parse(name, text, ignored).value_or(yaml::Node()), false, false, runners);
  }
  return runners;
}

void add_platforms(Json& values, const StringMap& workflows, Strings& findings) {
  Strings names;
  for (const Strings& labels : runners_in(workflows)) {
    const importer::Machine machine = importer::machine_of(labels);
    if (machine.gpu && !machine.is_foreign && !has(names, machine.gpu->name)) {
      const auto& [name, target, count] = *machine.gpu;
      names.push_back(name);
      values["gpus"].push_back({{"name", name}, {"labels", flow(labels)}, {"target", target}});
      findings.push_back(fmt::format("a {} runner: {}", target, join(labels, ", ")));
    } else if (machine.is_hosted && !values.contains("cpu")) {
      values["cpu"] = lower_ascii(labels.front());
    }
  }
  values.emplace("cpu", "ubuntu-24.04");
}

Strings matching(const Strings& files, const std::string& pattern) {
  const Regex regex(pattern);
  Strings found;
  std::ranges::copy_if(files, std::back_inserter(found),
                       [&](const std::string& file) { return regex.found_in(file); });
  std::ranges::sort(found, {}, [](const std::string& file) {
    return std::pair(file.size(), std::string_view(file));
  });
  return found;
}

void add_jobs(Json& values, const Strings& all_files, Strings& findings) {
  Strings files = all_files;
  std::erase_if(files, [vendored = Regex("(^|/)(third[_-]party|external|vendor)/")](
                           const std::string& file) { return vendored.found_in(file); });
  const auto note = [&](const char* key, const Strings& signs, std::string_view what) {
    values[key] = !signs.empty();
    if (!signs.empty()) {
      findings.push_back(fmt::format("{}: {}", what, signs.front()));
    }
    return !signs.empty();
  };
  const bool has_cmake = note("cmake", matching(files, R"(^CMakeLists\.txt$)"), "CMake");
  const bool has_package =
      note("package", matching(files, R"(^(pyproject\.toml|setup\.py)$)"), "a Python package");
  const Strings suites = matching(files, R"((^|/)lit\.cfg(\.py)?$)");
  // Beside a site configuration that CMake fills in, lit cannot run from the sources.
  const bool is_configured = has_cmake && !matching(files, R"(lit\.site\.cfg(\.py)?\.in$)").empty();
  const bool has_lit = note("lit", is_configured ? Strings() : suites, "lit");
  // A suite at the root holds every test, those that run pytest too.
  const bool is_all_lit = has_lit && !has(suites.front(), '/');
  const bool has_pytest = note(
      "pytest", is_all_lit ? Strings() : matching(files, R"((^|/)(test_[^/]*|[^/]*_test)\.py$)"),
      "pytest");
  values["lit_paths"] =
      has_lit ? flow({fs::path("./" + suites.front()).parent_path().lexically_normal()}) : "";
  values["configured_lit"] = is_configured;
  values["python"] = has_package || has_lit || has_pytest;
  values["nothing"] = !has_cmake && !has_package && !has_lit && !has_pytest;
  if (const Strings requirements = matching(
          files, R"(^(requirements([-_](test|tests|dev))?|(test|dev)[-_]requirements)\.txt$)");
      !requirements.empty() && values["python"] == true) {
    values["requirements"] = flow(requirements);
  }
  values["submodules"] = has(files, ".gitmodules");
}

/// What pip is to install: the package, with the extra that its tests most likely need.
std::string package_with_extra(const Strings& extras) {
  for (const char* name : {"test", "tests", "testing", "dev"}) {
    if (has(extras, name)) {
      return fmt::format("'.[{}]'", name);
    }
  }
  return ".";
}

void add_python_package(Json& values, const Repository& repository, Strings& findings) {
  const Pyproject pyproject = parse_pyproject(decode_text(repository.read("pyproject.toml")));
  if (!pyproject.error.empty()) {
    findings.push_back(fmt::format("an error in pyproject.toml, whose settings are left out: {}",
                                   printable(pyproject.error)));
  }
  values["editable"] = package_with_extra(pyproject.extras);
  values["uv"] = pyproject.uses_uv;
}

}  // namespace

Starter write_matrix(const Repository& repository) {
  Starter starter{importer::free_id(repository), "", {}};
  Json values{
      {"id", starter.id == "ci" ? "" : starter.id},
      {"branch", repository.default_branch == "main" ? "" : flow({repository.default_branch})},
      {"driver_file", repository.has_driver_file ? importer::k_driver_file : ""},
      {"gpus", Json::array()}};
  add_platforms(values, repository.workflows, starter.findings);
  add_jobs(values, repository.files, starter.findings);
  starter.has_placeholder = values["nothing"];
  const Strings ignored = unread_prose(repository);
  values["ignore"] = ignored.empty() ? "" : flow(ignored);
  add_python_package(values, repository, starter.findings);
  values["has_gpus"] = !values["gpus"].empty();
  starter.text = fill_template(std::string(embedded_template("starter/matrix.yaml")), values);
  return starter;
}

}  // namespace ci_driver::starter
