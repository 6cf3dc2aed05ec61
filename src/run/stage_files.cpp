#include "stage_files.hpp"

#include "ci_driver/github/runner.hpp"

namespace ci_driver::run {
namespace {

constexpr const char* k_env = "GITHUB_ENV";
constexpr const char* k_path = "GITHUB_PATH";
constexpr const char* k_output = "GITHUB_OUTPUT";
constexpr const char* k_summary = "GITHUB_STEP_SUMMARY";
constexpr std::array k_variables{k_env, k_path, k_output, k_summary};

StringMap parse(const char* variable, const std::string& text) {
  try {
    return github::parse_variables(text);
  } catch (const UserError& error) {
    throw UserError("in {}, {}", variable, error.what());
  }
}

std::string output_variable(std::string name) {
  for (char& c : name) {
    c = is_letter(c) || is_digit(c) ? static_cast<char>(std::toupper(c)) : '_';
  }
  return "CI_DRIVER_OUTPUT_" + name;
}

/// Linux starts no program with a variable of over 128 KiB, or as a rule with over 2 MiB in all. An
/// output that would bring `env` half way to either is left out.
void export_outputs(const StringMap& outputs, StringMap& env) {
  const auto size_of = [](const std::string& name, const std::string& value) {
    return name.size() + value.size() + 2 + sizeof(char*);
  };
  for (const auto& [name, value] : outputs) {
    env.erase(output_variable(name));
  }
  std::size_t used = 0;
  for (const auto& [name, value] : env) {
    used += size_of(name, value);
  }
  for (const auto& [name, value] : outputs) {
    const std::string variable = output_variable(name);
    if (value.size() < k_mebibyte / 16 && used + size_of(variable, value) <= k_mebibyte) {
      used += size_of(variable, value);
      env[variable] = value;
    }
  }
}

std::string format_variables(const StringMap& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    text += github::format_variable(name, value);
  }
  return text;
}

}  // namespace

void StageFiles::announce(StringMap& env) const {
  for (const char* variable : k_variables) {
    env[variable] = file(variable);
  }
}

void StageFiles::create(std::string_view script_text) const {
  if (!fs::create_directories(temp())) {  // A retry.
    remove_tree(temp());
    fs::create_directory(temp());
    fs::remove(script());
    std::ranges::for_each(k_variables, [&](const char* variable) { fs::remove(file(variable)); });
  }
  append_file(script(), std::string(script_text) + (script_text.ends_with('\n') ? "" : "\n"));
  for (const char* variable : k_variables) {
    append_file(file(variable), "");
  }
}

std::string StageFiles::take(const char* variable) const {
  const fs::path path = file(variable);
  std::string text = fs::exists(path) ? read_input(path, variable, 16 * k_mebibyte) : "";
  fs::remove(path);
  return text;
}

void StageFiles::apply(CellSetup& setup, results::Result& result) const {
  const auto runners_file = [&](const char* variable) {
    return value_or(setup.settings.env, variable);
  };
  const auto forward = [&](const char* variable, std::string_view text) {
    if (!text.empty() && !runners_file(variable).empty()) {
      append_file(runners_file(variable), text);
    }
  };
  const std::string env_text = take(k_env);
  const std::string output_text = take(k_output);
  if (const std::string summary = setup.secrets.mask(take(k_summary)); !summary.empty()) {
    append_file(setup.folder / "summary.md", summary + "\n");
    if (!runners_file(k_summary).empty()) {
      github::append_summary(runners_file(k_summary), summary + "\n");
    }
  }
  if (const Strings folders = words(take(k_path), "\n"); !folders.empty()) {
    setup.path.insert(setup.path.begin(), folders.rbegin(), folders.rend());
    forward(k_path, join(folders, "\n") + "\n");
  }

  StringMap variables = parse(k_env, env_text);
  variables.erase("NODE_OPTIONS");  // The runner refuses it.
  for (const auto& [name, value] : variables) {
    setup.env[name] = value;
  }
  forward(k_env, format_variables(variables));

  if (const StringMap outputs = parse(k_output, output_text); !outputs.empty()) {
    export_outputs(outputs, setup.env);
    for (const auto& [name, value] : outputs) {
      result.outputs[setup.secrets.mask(name)] = setup.secrets.mask(value);
    }
    forward(k_output, format_variables(outputs));
  }
}

}  // namespace ci_driver::run
