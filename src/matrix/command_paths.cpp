#include "command_paths.hpp"

#include <array>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/shell.hpp"

namespace ci_driver::matrix {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view k_path_separators = " \t\r\n'\"`;|&()<>=,@:";
constexpr std::size_t k_longest_named_path = 4096;

/// The word after one of these is still a program's name.
constexpr std::array k_command_prefixes{
    "sudo"sv,  "env"sv, "exec"sv, "time"sv, "command"sv, "if"sv,    "then"sv, "elif"sv,   "else"sv,
    "while"sv, "do"sv,  "!"sv,    "{"sv,    "until"sv,   "nohup"sv, "nice"sv, "timeout"sv};
constexpr std::array k_programs_that_read_nothing{"echo"sv, "printf"sv, "mkdir"sv, "rm"sv,
                                                  "which"sv};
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
constexpr std::array k_words_before_modules{"-m"sv, "import"sv, "from"sv};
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
  static const EvalContext k_stand_ins;
  std::string plain = replace_all(text, k_stand_ins.workspace, "${WORKSPACE}");
  for (const std::string& outside :
       {k_stand_ins.scratch, k_stand_ins.venv, k_stand_ins.temp, k_stand_ins.checkouts}) {
    plain = replace_all(plain, outside, "/outside");
  }
  return plain;
}

bool is_assignment(std::string_view word) {
  return has(word, '=') && is_word(word.substr(0, word.find('=')), "_+");
}

/// Whether a command's program may still follow, as in `sudo -E timeout 2h cmake`.
bool may_precede_program(const std::string& word) {
  const bool is_amount = word.find_first_of("0123456789") == 0 &&
                         word.find_first_not_of("0123456789smh") == std::string::npos;
  return is_amount || word.starts_with('-') || is_assignment(word) || has(k_command_prefixes, word);
}

/// The files that a program reads in its folder, though no word of the command names them.
Strings default_files(const std::string& program, const Strings& command) {
  const auto has_option = [&](const Strings& options) {
    return std::ranges::any_of(command, [&](const std::string& word) {
      return std::ranges::any_of(options,
                                 [&](const auto& option) { return word.starts_with(option); });
    });
  };
  const bool is_here = has(command, ".") || has(command, "./") || has_option({".["});
  if (program == "make" && !has_option({"-C", "--directory", "-f", "--file"})) {
    return {"GNUmakefile", "makefile", "Makefile"};
  }
  if (program == "cmake" && has_option({"--preset"})) {
    return {"CMakeLists.txt", "CMakePresets.json", "CMakeUserPresets.json"};
  }
  if (program == "cmake" && !has_option({"--build", "--install", "-E"}) &&
      (is_here || has(command, "-S."))) {
    return {"CMakeLists.txt"};
  }
  if (is_here && program == "docker" && has(command, "build") && !has_option({"-f", "--file"})) {
    return {"Dockerfile"};
  }
  if (is_here && (program.starts_with("pip") || has(command, "pip"))) {
    return {"pyproject.toml", "setup.cfg", "setup.py"};
  }
  return {};
}

/// `${SCRIPT:-build.sh}` as it is when the variable is not set.
std::string with_default_values(std::string_view word) {
  std::string plain;
  for (std::size_t end = 0; (end = word.find('}')) != std::string_view::npos;) {
    const std::string_view part = word.substr(0, end);
    const std::size_t start = part.rfind("${");
    const std::size_t value = std::min(part.find(":-", start), part.find(":=", start));
    if (value == std::string_view::npos) {
      plain.append(part).append("}");
    } else {
      plain.append(part.substr(0, start)).append(part.substr(value + 2));
    }
    word.remove_prefix(end + 1);
  }
  return plain.append(word);
}

/// `-r`, also as the last of several letters: `-Ur`.
bool takes_requirements(const std::string& option) {
  return has(k_requirements_options, option) ||
         (option.starts_with('-') && option.ends_with('r') && is_word(option.substr(1), ""));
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
    std::ignore = Pattern::parse(text);
    std::ignore = Pattern::parse(text + "/");  // For the folders that it matches.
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
    m_latest_folder = m_folders.front();
  }

  void add_command(const Strings& command) {
    const auto program = std::ranges::find_if_not(command, may_precede_program);
    m_program = program == command.end() ? "" : *program;
    add_default_files(command);
    m_is_pip = std::ranges::any_of(
        command, [](const auto& word) { return word == "uv" || contains(word, "pip"); });
    // Many projects have a folder named `cmake`, `python` or `llvm`, and a cache that only runs or
    // installs such a program must not be built again for each edit there.
    bool takes_folders = !has(k_programs_that_read_nothing, m_program);
    for (auto word = command.begin(); word != command.end(); ++word) {
      if (is_assignment(*word)) {
        const std::size_t equals = word->find('=');
        add_variable(word->substr(0, equals), word->substr(equals + 1));
        continue;
      }
      takes_folders &= word <= program || *word != "install";
      const bool is_place = has(k_options_for_places, m_previous) || word->starts_with("--");
      const bool is_setting =
          word->starts_with("-D") && !contains(*word, "PATH=") && !contains(*word, "SOURCE_DIR");
      add_word(*word, ((word > program && takes_folders) || is_place) && !is_setting);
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

  static void add_places(std::set<std::string>& into, std::string_view word, const Strings& from) {
    for (const std::string& place : places_of(word, from)) {
      if (std::string path = path_from_root(place); !path.empty()) {
        into.insert(std::move(path));
      }
    }
  }

  void add_places(std::set<std::string>& into, std::string_view word) const {
    add_places(into, word, m_folders);
  }

  /// Each glob in each folder would be a pattern of its own. A folder that was entered is named
  /// with all that is in it, so an old one matters only to a glob that climbs out of it.
  [[nodiscard]] Strings folders_for_glob(std::string_view glob) const {
    constexpr std::ptrdiff_t most_recent = 4;
    if (std::ssize(m_folders) <= most_recent || contains(glob, "..")) {
      return m_folders;
    }
    Strings folders(m_folders.end() - most_recent, m_folders.end());
    folders.insert(folders.end(), {m_folders.front(), m_latest_folder});
    if (has(m_folders, "")) {  // The root is never named.
      folders.emplace_back();
    }
    return folders;
  }

  /// Only in the latest folder: after `cd llvm`, `make` has no use for the project's own Makefile.
  void add_default_files(const Strings& command) {
    if (m_program == "popd") {
      m_latest_folder = m_folders.front();
    }
    for (const std::string& file : default_files(m_program, command)) {
      if (std::string path = path_from_root(fs::path(m_latest_folder) / file); !path.empty()) {
        m_named.files.insert(std::move(path));
      }
    }
  }

  void add_word(const std::string& word, bool may_be_folder) {
    add_pieces(word, may_be_folder);
    if (const std::string plain = with_default_values(word); plain != word) {
      add_pieces(plain, may_be_folder);
    }
  }

  void add_pieces(const std::string& word, bool may_be_folder) {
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
    if (m_is_pip && takes_requirements(m_previous)) {
      add_places(m_named.requirements, piece);
    } else if (has(k_words_before_modules, m_previous) && is_word(piece, "_.")) {
      add_path(replace_all(piece, ".", "/"), may_be_folder);
      add_path(replace_all(piece, ".", "/") + ".py", false);
    } else if (m_previous == "cd" || m_previous == "pushd") {
      const Strings places = places_of(piece, {m_latest_folder});
      m_latest_folder = places.empty() ? "/outside" : places.back();
      enter(piece);
    } else if (m_previous == "-C" || m_previous == "--directory" ||
               (m_previous == "-d" && m_program == "patch")) {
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
    add_places(places, word, folders_for_glob(word));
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
  std::string m_latest_folder;
  std::string m_program;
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
