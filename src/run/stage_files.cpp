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

fs::path StageFiles::list_tests(const Strings& names) const {
  std::string lines;
  for (const std::string& name : names) {
    lines += replace_all(name, "\n", " ") + "\n";
  }
  write_file(file("tests"), lines, Durability::checked_by_digest);
  return file("tests");
}

Exports StageFiles::take_exports(const StringMap& driver_env, const Secrets& secrets) const {
  const auto runners_file = [&](const char* variable) { return value_or(driver_env, variable); };
  const auto forward = [&](const char* variable, std::string_view text) {
    if (!text.empty() && !runners_file(variable).empty()) {
      append_file(runners_file(variable), text);
    }
  };
  const std::string env_text = take(k_env);
  const std::string output_text = take(k_output);
  if (const std::string summary = secrets.mask(take(k_summary)); !summary.empty()) {
    append_file(m_summary, summary + "\n");
    if (!runners_file(k_summary).empty()) {
      github::append_summary(runners_file(k_summary), summary + "\n");
    }
  }
  Exports exports{parse(k_env, env_text), words(take(k_path), "\n"), parse(k_output, output_text)};
  exports.variables.erase("NODE_OPTIONS");  // The runner refuses it.
  forward(k_path, exports.folders.empty() ? "" : join(exports.folders, "\n") + "\n");
  forward(k_env, format_variables(exports.variables));
  forward(k_output, format_variables(exports.outputs));
  return exports;
}

}  // namespace ci_driver::run
