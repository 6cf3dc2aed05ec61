#include "pip_settings.hpp"

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::inputs {
namespace {

std::string option_name(std::string_view spelling) {
  const std::string name = replace_all(lower_ascii(trim(spelling)), "_", "-");
  return name.starts_with("--") ? name.substr(2) : name;
}

/// The files that pip reads, in its order: the machine's, then the one that `PIP_CONFIG_FILE` names
/// or else the user's.
std::vector<fs::path> configuration_files(const StringMap& env, const fs::path& dir,
                                          const fs::path& home) {
  const std::string named = value_or(env, "PIP_CONFIG_FILE");
  if (named == "/dev/null") {
    return {};
  }
  std::vector<fs::path> files;
  std::string shared = value_or(env, "XDG_CONFIG_DIRS");
  if (shared.empty()) {
    shared = "/etc/xdg";
  }
  for (const std::string& folder : words(shared, ":")) {
    files.push_back(dir / folder / "pip/pip.conf");
  }
  files.emplace_back("/etc/pip.conf");
  if (std::error_code unreadable; !named.empty() && fs::exists(dir / named, unreadable)) {
    files.push_back(dir / named);
    return files;
  }
  const std::string own = value_or(env, "XDG_CONFIG_HOME");
  files.push_back(home / ".pip/pip.conf");
  files.push_back((own.empty() ? home / ".config" : dir / own) / "pip/pip.conf");
  return files;
}

/// Reads Python's INI format, in which a line that is indented further continues a value.
void add_configuration(std::string_view text, std::vector<PipSetting>& settings) {
  std::string section;
  std::size_t setting_indent = std::string_view::npos;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) {
      continue;
    }
    const std::size_t indent = whole.find_first_not_of(" \t");
    const std::size_t sign = line.find_first_of("=:");
    if (indent > setting_indent) {
      (settings.back().value += '\n') += line;
    } else if (line.starts_with('[') || sign == std::string_view::npos) {
      section = line;
      setting_indent = std::string_view::npos;
    } else {
      settings.push_back(
          {section, option_name(line.substr(0, sign)), std::string(trim(line.substr(sign + 1)))});
      setting_indent = indent;
    }
  }
}

}  // namespace

std::vector<PipSetting> pip_settings(const StringMap& env, const fs::path& dir,
                                     const fs::path& home) {
  std::vector<PipSetting> settings;
  for (const fs::path& file : configuration_files(env, dir, home)) {
    add_configuration(decode_text(try_read_file(file, k_mebibyte).value_or("")), settings);
  }
  constexpr std::string_view prefix = "PIP_";
  for (const auto& [name, value] : env) {
    if (name.starts_with(prefix)) {
      settings.push_back({"environment", option_name(name.substr(prefix.size())), value});
    }
  }
  return settings;
}

}  // namespace ci_driver::inputs
