#include "command_paths.hpp"

#include <array>

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/context.hpp"
#include "shell.hpp"

namespace ci_driver::matrix {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view k_path_separators = " \t\r\n'\"`;|&()<>=,@:";
constexpr std::size_t k_longest_named_path = 4096;

/// The word after one of these is still a program's name.
constexpr std::array k_command_prefixes{"sudo"sv, "env"sv,  "exec"sv, "time"sv,  "command"sv,
                                        "if"sv,   "then"sv, "elif"sv, "else"sv,  "while"sv,
                                        "do"sv,   "!"sv,    "{"sv,    "until"sv, "nohup"sv};
constexpr std::array k_programs_that_read_nothing{"echo"sv, "printf"sv, "mkdir"sv, "rm"sv};
constexpr std::array k_requirements_options{"-r"sv,
                                            "-c"sv,
                                            "--requirement"sv,
                                            "--constraint"sv,
                                            "--requirements"sv,
                                            "--constraints"sv,
                                            "--with-requirements"sv};
/// After `install` come the names of packages, except as the value of one of these.
constexpr std::array k_options_for_places{"-e"sv, "--editable"sv,  "-f"sv,       "--find-links"sv,
                                          "-C"sv, "--directory"sv, "--prefix"sv, "--path"sv};
constexpr std::array k_variables_for_programs{"CC"sv, "CXX"sv, "FC"sv, "LD"sv, "PYTHON"sv};
constexpr std::array k_variables_outside{"HOME"sv,
                                         "TMPDIR"sv,
                                         "RUNNER_TEMP"sv,
                                         "VIRTUAL_ENV"sv,
                                         "CI_DRIVER_ARTIFACTS"sv,
                                         "CI_DRIVER_CACHE_PATH"sv};

/// The stand-ins are in angle brackets, which a shell would take for redirections.
std::string without_stand_ins(std::string_view text) {
  if (!has(text, '<')) {
    return std::string(text);
  }
  static const Situation k_stand_ins;
  std::string plain = replace_all(text, k_stand_ins.workspace, "${WORKSPACE}");
  for (const std::string& outside : {k_stand_ins.scratch, k_stand_ins.venv, k_stand_ins.temp}) {
    plain = replace_all(plain, outside, "/outside");
  }
  return plain;
}

bool is_assignment(std::string_view word) {
  return has(word, '=') && is_word(word.substr(0, word.find('=')), "_+");
}

/// The length of the `$NAME` or `${NAME}` that `text` starts with.
std::size_t variable_size(std::string_view text) {
  if (text.starts_with("${")) {
    return std::min(text.find('}'), text.size() - 1) + 1;
  }
  std::size_t size = 1;
  while (size < text.size() && is_word(text.substr(size, 1), "_")) {
    ++size;
  }
  return size;
}

/// `tools/$name.sh` may be any `tools/*.sh`.
std::string with_variables_as_wildcards(std::string_view path) {
  std::string glob;
  while (!path.empty()) {
    const bool is_variable = path.starts_with('$');
    if (!is_variable) {
      glob += path.front();
    } else if (!glob.ends_with('*')) {
      glob += '*';
    }
    path.remove_prefix(is_variable ? variable_size(path) : 1);
  }
  return glob;
}

/// Scripts are full of stars and brackets that are about no files: `case $x in *)`, `${x[@]}`.
bool looks_like_glob(const std::string& text) {
  if (!has_wildcard(text) || text.find_first_of("./") == std::string::npos ||
      std::ranges::none_of(text, is_letter) || text.starts_with('!')) {
    return false;
  }
  try {
    std::ignore = Pattern::parse(text + "/");
    return true;
  } catch (const SyntaxError&) {
    return false;
  }
}

/// Finds the paths in the commands of one script, and follows its changes of folder.
class PathFinder {
public:
  PathFinder(NamedFiles& named, const std::string& dir)
      : m_named(named), m_folders(places_of(without_stand_ins(dir), {""})) {
    if (m_folders.empty()) {
      m_folders.emplace_back("/outside");
    }
  }

  void add_command(const Strings& command) {
    const auto program = std::ranges::find_if(command, [](const std::string& word) {
      return !is_assignment(word) && !has(k_command_prefixes, word);
    });
    m_is_pip = std::ranges::any_of(
        command, [](const auto& word) { return word == "uv" || contains(word, "pip"); });
    // Many projects have a folder named `cmake`, `python` or `llvm`, and a cache that only runs or
    // installs such a program must not be built again for each edit there.
    bool takes_folders = program != command.end() && !has(k_programs_that_read_nothing, *program);
    for (auto word = command.begin(); word != command.end(); ++word) {
      if (is_assignment(*word)) {
        const std::size_t equals = word->find('=');
        add_variable(word->substr(0, equals), word->substr(equals + 1));
        continue;
      }
      takes_folders &= word <= program || *word != "install";
      const bool is_place = has(k_options_for_places, m_previous) || word->starts_with("--");
      const bool is_setting = word->starts_with("-D") && !contains(*word, "PATH=");
      add_word(*word, word > program && (takes_folders || is_place) && !is_setting);
    }
    m_previous.clear();
  }

  void add_variable(const std::string& name, const std::string& value) {
    if (name.ends_with("_CONSTRAINT") || name.ends_with("_REQUIREMENT")) {
      for (const std::string& file : words(value)) {
        add_places(m_named.requirements, file);
      }
    }
    add_word(value, !has(k_variables_for_programs, name));
  }

  void add_text(const std::string& text) {
    m_is_pip = contains(text, "pip");
    add_word(text, true);
  }

private:
  /// Where `word` may lead from any of `folders`. The root is among them as an empty path.
  static Strings places_of(std::string_view word, Strings folders) {
    if (word.starts_with('$') && variable_size(word) == std::min(word.find('/'), word.size())) {
      // A variable that is not known to lie elsewhere may be the root or the current folder.
      const Strings parts = words(word.substr(0, variable_size(word)), "${}:?-");
      if (parts.empty() || has(k_variables_outside, parts.front())) {
        return {};
      }
      word.remove_prefix(std::min(variable_size(word) + 1, word.size()));
      add_unique(folders, "");
    } else if (word.starts_with('/') || word.starts_with('~')) {
      return {};
    }
    for (std::string& folder : folders) {
      folder.append(folder.empty() ? "" : "/").append(word);
    }
    return folders;
  }

  void add_places(std::set<std::string>& into, std::string_view word) const {
    for (const std::string& place : places_of(word, m_folders)) {
      if (std::string path = path_from_root(place); !path.empty()) {
        into.insert(std::move(path));
      }
    }
  }

  void add_word(const std::string& word, bool may_be_folder) {
    const Strings pieces = words(word, k_path_separators);
    for (const std::string& piece : pieces) {
      if (piece.size() < k_longest_named_path) {
        add_piece(piece, may_be_folder);
      }
      m_previous = piece;
    }
    // A path may have separators in it: `"my docs/a.sh"`, `--file=tests/{a,b}.py`.
    if (pieces.size() > 1 && word.size() < k_longest_named_path && !has(word, '\n')) {
      add_path(word.starts_with('-') ? word.substr(word.find('=') + 1) : word, may_be_folder);
    }
  }

  void add_piece(const std::string& piece, bool may_be_folder) {
    if (piece.starts_with('-')) {
      // An option with its value joined on: `-Iinclude`, `-rrequirements.txt`.
      if (piece.size() > 2 && piece[1] != '-') {
        m_previous = piece.substr(0, 2);
        add_piece(piece.substr(2), may_be_folder);
      }
      return;
    }
    add_path(piece, may_be_folder);
    if (m_is_pip && has(k_requirements_options, m_previous)) {
      add_places(m_named.requirements, piece);
    } else if (m_previous == "-m" && is_word(piece, "_.")) {  // A module of Python's.
      add_path(replace_all(piece, ".", "/"), may_be_folder);
      add_path(replace_all(piece, ".", "/") + ".py", false);
    } else if (m_previous == "cd" || m_previous == "pushd" || m_previous == "-C") {
      enter(piece);
    }
  }

  void add_path(const std::string& word, bool may_be_folder) {
    if (word.find_first_of("$*?[{") == std::string::npos) {
      add_places(may_be_folder || has(word, '/') ? m_named.paths : m_named.files, word);
      return;
    }
    if (word.ends_with(']') && has(word, '[')) {  // A package with extras: `pkg[dev]`.
      add_path(word.substr(0, word.rfind('[')), may_be_folder);
    }
    std::set<std::string> places;
    add_places(places, word);
    for (const std::string& place : places) {
      m_named.paths.insert(place);
      if (std::string glob = with_variables_as_wildcards(place); looks_like_glob(glob)) {
        m_named.globs.insert(std::move(glob));
      }
    }
  }

  /// The earlier folders stay, since a subshell or `popd` may lead back to them.
  void enter(const std::string& folder) {
    for (const std::string& place : places_of(folder, {m_folders.front(), m_folders.back()})) {
      if (!has(place, '$')) {
        add_unique(m_folders, path_from_root(place));
      }
    }
  }

  NamedFiles& m_named;
  Strings m_folders;
  std::string m_previous;  ///< The word before the one in hand.
  bool m_is_pip = false;
};

}  // namespace

void add_paths_in_script(NamedFiles& named, std::string_view script, const std::string& dir) {
  PathFinder finder(named, dir);
  for (const Strings& command : scan_shell(without_stand_ins(script)).commands) {
    finder.add_command(command);
  }
}

void add_paths_in_text(NamedFiles& named, std::string_view text, const std::string& dir) {
  PathFinder(named, dir).add_text(without_stand_ins(text));
}

void add_paths_in_variable(NamedFiles& named, const std::string& name, std::string_view value,
                           const std::string& dir) {
  PathFinder(named, dir).add_variable(name, without_stand_ins(value));
}

}  // namespace ci_driver::matrix
