#include "venv.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::inputs {
namespace {

/// A `#!` line takes no space, and only so many characters. This is pip's own way round that.
std::string with_working_shebang(const std::string& script, const fs::path& venv) {
  constexpr std::size_t longest = 127;
  const std::string_view line = first_line(script);
  if (!line.starts_with("#!" + venv.string()) || (line.size() < longest && !has(line, ' '))) {
    return script;
  }
  return fmt::format("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''{}", shell_quote(line.substr(2)),
                     script.substr(line.size()));
}

/// How a shell script must spell `path` after the character `before`, which may open a quotation.
std::string spelled_after(char before, const std::string& path) {
  if (before == '\'') {
    return replace_all(path, "'", R"('"'"')");
  }
  if (before != '"') {
    return shell_quote(path);
  }
  std::string escaped;
  for (const char c : path) {
    if (has(std::string_view(R"(\"$`)"), c)) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

/// Python and pip quote the path in one of three ways, by their version and by what is in it.
std::string moved_in_shell(std::string script, const std::string& from, const std::string& to) {
  script = replace_all(script, spelled_after('\'', from), from);
  for (std::size_t at = script.find(from); at != std::string::npos; at = script.find(from, at)) {
    const std::string path = spelled_after(at == 0 ? ' ' : script[at - 1], to);
    script.replace(at, from.size(), path);
    at += path.size();
  }
  return script;
}

std::string moved(const fs::path& file, const std::string& text, const std::string& from,
                  const fs::path& venv) {
  const bool is_shell =
      text.starts_with("#!/bin/sh\n") ||
      has(Strings{"activate", "activate.csh", "activate.fish"}, file.filename().string());
  return is_shell ? moved_in_shell(text, from, venv)
                  : with_working_shebang(replace_all(text, from, venv.native()), venv);
}

}  // namespace

Python ask_python(const std::string& program, const fs::path& dir, const StringMap& env) {
  constexpr const char* script = R"(
import os, sys
program = os.path.realpath(sys.executable)
try: libc = os.confstr("CS_GNU_LIBC_VERSION").split(".")[1]
except Exception: libc = "musl"
sys.stdout.buffer.write(os.fsencode(os.path.abspath(os.path.expanduser("~"))) + b"\n")
print("python", sys.implementation.name, sys.version_info[1], "-" + sys.abiflags, os.uname().machine, libc,
      ascii((sys.executable, program, os.stat(program).st_mtime_ns, sys.version)))
)";
  const process::Command command{
      {program, "-I", "-S", "-c", script}, dir, env, std::chrono::minutes(1)};
  std::string output;
  const process::Outcome outcome =
      process::run(command, [&](std::string_view piece) { output += piece; });
  const Strings lines = words(output, "\n");
  const Strings fields = words(lines.empty() ? "" : lines.back());
  if (!outcome.ok() || lines.size() < 2 || fields.size() < 7 || fields[0] != "python") {
    throw InfraError(
        "{} is no working Python 3: {}", program,
        outcome.ok() ? printable(abbreviate(output, 200)) : describe(outcome, command));
  }
  return {fields[1] == "cpython" ? "cp" : "pp",
          parse_unsigned(fields[2]).value_or(0),
          has(fields[3], 't'),
          fields[4],
          parse_unsigned(fields[5]),
          lines.back(),
          lines[lines.size() - 2]};
}

void relocate(const fs::path& venv, const std::string& made_at) {
  if (made_at == venv) {
    return;
  }
  std::vector<fs::path> files = expand_path(venv, "bin/*");
  files.push_back(venv / "pyvenv.cfg");
  std::ranges::move(expand_path(venv, "lib/*/site-packages/*.pth"), std::back_inserter(files));
  for (const fs::path& file : files) {
    const fs::file_status status = fs::symlink_status(file);
    const auto text = fs::is_regular_file(status) ? try_read_file(file, k_mebibyte) : std::nullopt;
    if (!text || has(*text, '\0')) {
      continue;
    }
    if (const std::string now = moved(file, *text, made_at, venv); now != *text) {
      write_file(file, now, Durability::checked_by_digest);
      fs::permissions(file, status.permissions());
    }
  }
}

StringMap installed_versions(const fs::path& venv) {
  StringMap versions;
  for (const fs::path& file : expand_path(venv, "lib/*/site-packages/*.dist-info/METADATA")) {
    const std::string name = file.parent_path().stem();
    versions[canonical_name(name.substr(0, name.find('-')))] = name.substr(name.find('-') + 1);
  }
  return versions;
}

}  // namespace ci_driver::inputs
