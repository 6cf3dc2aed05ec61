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
  } catch (const Mistake& mistake) {
    throw Mistake("in {}, {}", variable, mistake.what());
  }
}

std::string output_variable(std::string name) {
  for (char& c : name) {
    c = is_letter(c) || is_digit(c) ? static_cast<char>(std::toupper(c)) : '_';
  }
  return "CI_DRIVER_OUTPUT_" + name;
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
    if (!runners_file(variable).empty()) {
      append_file(runners_file(variable), text);
    }
  };
  const std::string variables = take(k_env);
  const std::string outputs = take(k_output);
  if (const std::string summary = setup.secrets.mask(take(k_summary)); !summary.empty()) {
    append_file(setup.folder / "summary.md", summary + "\n");
    if (!runners_file(k_summary).empty()) {
      github::append_summary(runners_file(k_summary), summary + "\n");
    }
  }
  for (const std::string& folder : words(take(k_path), "\n")) {
    setup.path.insert(setup.path.begin(), folder);
    forward(k_path, folder + "\n");
  }
  for (const auto& [name, value] : parse(k_env, variables)) {
    if (name != "NODE_OPTIONS") {  // The runner refuses it.
      setup.env[name] = value;
      forward(k_env, github::format_variable(name, value));
    }
  }
  for (const auto& [name, value] : parse(k_output, outputs)) {
    // Linux starts no program with a variable of more than 128 KiB.
    if (value.size() < k_mebibyte / 16) {
      setup.env[output_variable(name)] = value;
    }
    result.outputs[setup.secrets.mask(name)] = setup.secrets.mask(value);
    forward(k_output, github::format_variable(name, value));
  }
}

}  // namespace ci_driver::run
