#include "ci_driver/cutoff/traced_files.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/base/hash.hpp"

// An entry's name is a path, a newline, and a part: a function's name or one of the words below.
namespace ci_driver::cutoff {
namespace {

constexpr const char* k_whole_file = "";
constexpr const char* k_outside = "the code outside functions";
constexpr const char* k_function_names = "which functions it has";
// These three have no path.
constexpr const char* k_all_files = "a traced or covered file, since the test could not be traced";
constexpr const char* k_traced_paths = "which files are traced";
constexpr const char* k_import_effects =
    "what importing a test module or a covered file does to others";

bool is_named_like_a_test(const std::string& path) {
  const std::string name = fs::path(path).filename();
  return matches_wildcard("test_*.py", name) || matches_wildcard("*_test.py", name);
}

std::pair<std::string, std::string_view> path_and_part(std::string_view name) {
  const std::size_t end = std::min(name.rfind('\n'), name.size());
  return {std::string(name.substr(0, end)), name.substr(std::min(end + 1, name.size()))};
}

std::map<std::string, std::set<std::string>, std::less<>> words_by_part(
    const PythonOutline& outline, std::string_view bytes) {
  std::string text = replace_all(replace_all(bytes, "\r\n", "\n"), "\r", "\n");
  const auto is_punctuation = [](char c) {
    return c != '\n' && static_cast<unsigned char>(c) < 0x80 && !is_word({&c, 1}, "_");
  };
  std::ranges::replace_if(text, is_punctuation, ' ');
  std::map<std::string, std::set<std::string>, std::less<>> found;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    const PythonOutline::Function* function = outline.function_at(++number);
    const Strings in_line = words(line);
    found[function ? function->name : k_outside].insert(in_line.begin(), in_line.end());
  }
  return found;
}

void add_paths(const Trace& trace, std::set<std::string>& paths) {
  for (const auto& [path, lines] : trace.ran) {
    paths.insert(path);
  }
  paths.insert(trace.loaded.begin(), trace.loaded.end());
  paths.insert(trace.whole.begin(), trace.whole.end());
}

}  // namespace

TracedFiles::TracedFiles(const CellInputs& inputs, Strings traced, Strings covered)
    : m_inputs(inputs), m_traced(std::move(traced)), m_covered(std::move(covered)) {
  Hasher all;
  Hasher paths;
  for (const Strings* list : {&m_traced, &m_covered}) {
    for (const std::string& path : *list) {
      all.add(path, inputs.files.at(path).digest);
      if (list == &m_traced && !is_named_like_a_test(path)) {
        paths.add("path", path);
      }
    }
  }
  m_all_files = all.hex();
  m_paths = paths.hex();
}

const TracedFiles::Source* TracedFiles::source_of(const std::string& path) {
  const auto [known, is_new] = m_sources.try_emplace(path);
  std::optional<Source>& source = known->second;
  const auto file = m_inputs.files.find(path);
  if (is_new && file != m_inputs.files.end() && !file->second.is_output && path.ends_with(".py")) {
    const auto bytes = m_inputs.read_source(path);
    if (auto outline = bytes ? outline_python(path, *bytes) : std::nullopt) {
      auto words = words_by_part(*outline, *bytes);
      source = {std::move(*outline), std::move(words)};
    }
  }
  return source ? &*source : nullptr;
}

const PythonOutline* TracedFiles::outline_of(const std::string& path) {
  const Source* source = source_of(path);
  return source ? &source->outline : nullptr;
}

/// A new function may take the place of one that a name stood for, although no code that ran has
/// changed. So a part also counts by which traced files define the names that it mentions.
std::string TracedFiles::with_bindings(const std::string& digest, const Source& source,
                                       std::string_view part) {
  if (!m_definers) {
    StringMap definers;
    for (const std::string& path : m_traced) {
      const PythonOutline* outline = outline_of(path);
      for (std::size_t i = 0; outline && i < outline->functions.size(); ++i) {
        const std::string& name = outline->functions[i].name;
        if (!name.starts_with("test")) {  // Test modules share those, and nothing calls them.
          definers[name.substr(0, name.find(' '))] += path + "\n";
        }
      }
    }
    m_definers = std::move(definers);
  }
  Hasher hash;
  hash.add("text", digest);
  if (const auto words = source.words.find(part); words != source.words.end()) {
    for (const std::string& word : words->second) {
      if (const auto found = m_definers->find(word); found != m_definers->end()) {
        hash.add(word, found->second);
      }
    }
  }
  return hash.hex();
}

/// Such files count for few tests or none, but all tests share the process that imports them.
std::string TracedFiles::digest_of_import_effects() {
  const auto [known, is_new] = m_digests.try_emplace(k_import_effects);
  if (!is_new) {
    return known->second;
  }
  Hasher hash;
  for (const std::string& path : m_traced) {
    const PythonOutline* outline = is_named_like_a_test(path) ? outline_of(path) : nullptr;
    hash.add_bytes(outline ? outline->effects : "");
  }
  for (const std::string& path : m_covered) {
    const PythonOutline* outline = outline_of(path);
    hash.add_bytes(outline ? outline->patches : "");
  }
  return known->second = hash.hex();
}

/// Empty for a part that is not there.
std::string TracedFiles::digest_of_part(const std::string& path, std::string_view part) {
  if (path.empty()) {
    if (part == k_import_effects) {
      return digest_of_import_effects();
    }
    return part == k_all_files ? m_all_files : m_paths;
  }
  if (part == k_whole_file) {
    const auto file = m_inputs.files.find(path);
    return file == m_inputs.files.end() ? "" : file->second.digest;
  }
  const Source* source = source_of(path);
  if (!source) {
    return "";
  }
  if (part == k_function_names) {
    return source->outline.names;
  }
  const auto [known, is_new] = m_digests.try_emplace(join({path, std::string(part)}, "\n"));
  if (is_new && part == k_outside) {
    known->second = with_bindings(source->outline.outside, *source, part);
  } else if (const auto* function =
                 is_new ? find_named(source->outline.functions, part) : nullptr) {
    known->second = with_bindings(function->digest, *source, part);
  }
  return known->second;
}

TracedFiles::PartsByFile TracedFiles::parts_used(const Trace& trace) {
  PartsByFile parts;
  std::set<std::string> paths;
  add_paths(trace, paths);
  for (const std::string& path : paths) {
    const PythonOutline* outline = trace.whole.contains(path) ? nullptr : outline_of(path);
    parts[path].insert(outline ? k_outside : k_whole_file);
    const auto lines = trace.ran.find(path);
    if (!outline || lines == trace.ran.end()) {
      continue;
    }
    parts[path].insert(k_function_names);
    for (const std::size_t line : lines->second) {
      if (const PythonOutline::Function* function = outline->function_at(line)) {
        parts[path].insert(function->name);
      }
    }
  }
  if (trace.is_blind) {
    parts[""].insert(k_all_files);
  }
  return parts;
}

void TracedFiles::add_parts(const std::string& path, const std::set<std::string>& parts,
                            StringMap& entries) {
  for (const std::string& part : parts) {
    entries.emplace(join({path, part}, "\n"), digest_of_part(path, part));
  }
}

results::TestInputs TracedFiles::shared_inputs(const Traces& traces) {
  PartsByFile parts = parts_used(traces.shared);
  parts[""].insert({k_traced_paths, k_import_effects});
  std::set<std::string> seen = traces.test_modules;
  add_paths(traces.shared, seen);
  for (const auto& [name, trace] : traces.tests) {
    add_paths(trace, seen);
  }
  // What no test was seen to load may have been used in a way that tracing misses.
  for (const std::string& path : m_traced) {
    if (!seen.contains(path) && !is_named_like_a_test(path)) {
      parts[path].insert(k_whole_file);
    }
  }
  StringMap entries;
  for (const auto& [path, used] : parts) {
    add_parts(path, used, entries);
  }
  return results::TestInputs(std::move(entries));
}

std::vector<results::TestInputs> TracedFiles::inputs_of(const Trace& trace) {
  std::vector<results::TestInputs> all;
  for (const auto& [path, used] : parts_used(trace)) {
    StringMap entries;
    add_parts(path, used, entries);
    const results::TestInputs inputs(std::move(entries));
    all.push_back(m_made.try_emplace(inputs.digest(), inputs).first->second);
  }
  return all;
}

const Strings& TracedFiles::changes_in(const results::TestInputs& inputs) {
  const auto [known, is_new] = m_changes.try_emplace(inputs.digest());
  if (is_new) {
    for (const auto& [name, digest] : inputs.entries()) {
      const auto [path, part] = path_and_part(name);
      if (digest.empty() || digest_of_part(path, part) != digest) {
        known->second.push_back(name);
      }
    }
  }
  return known->second;
}

std::string TracedFiles::digest_of_test_modules() {
  Hasher hash;
  for (const std::string& path : m_traced) {
    if (is_named_like_a_test(path)) {
      const PythonOutline* outline = outline_of(path);
      hash.add(path, outline ? outline->outside + outline->names : m_inputs.files.at(path).digest);
    }
  }
  return hash.hex();
}

std::string describe_traced(std::string_view name) {
  const auto [path, part] = path_and_part(name);
  return path + (path.empty() || part.empty() ? "" : ": ") + std::string(part);
}

}  // namespace ci_driver::cutoff
