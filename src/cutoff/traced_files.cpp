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
// These two have no path.
constexpr const char* k_all_files = "a traced or covered file, since the test could not be traced";
constexpr const char* k_traced_paths = "which files are traced";

bool is_named_like_a_test(const std::string& path) {
  const std::string name = fs::path(path).filename();
  return matches_wildcard("test_*.py", name) || matches_wildcard("*_test.py", name);
}

std::pair<std::string, std::string_view> path_and_part(std::string_view name) {
  const std::size_t end = std::min(name.rfind('\n'), name.size());
  return {std::string(name.substr(0, end)), name.substr(std::min(end + 1, name.size()))};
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

const PythonOutline* TracedFiles::outline_of(const std::string& path) {
  const auto [known, is_new] = m_outlines.try_emplace(path);
  std::optional<PythonOutline>& outline = known->second;
  const auto file = m_inputs.files.find(path);
  if (is_new && file != m_inputs.files.end() && !file->second.is_output && path.ends_with(".py")) {
    if (const auto bytes = m_inputs.read_source(path)) {
      outline = outline_python(path, *bytes);
    }
  }
  return outline ? &*outline : nullptr;
}

/// Empty for a part that is not there.
std::string TracedFiles::digest_of_part(const std::string& path, std::string_view part) {
  if (path.empty()) {
    return part == k_all_files ? m_all_files : m_paths;
  }
  if (part == k_whole_file) {
    const auto file = m_inputs.files.find(path);
    return file == m_inputs.files.end() ? "" : file->second.digest;
  }
  const PythonOutline* outline = outline_of(path);
  if (!outline) {
    return "";
  }
  if (part == k_outside || part == k_function_names) {
    return part == k_outside ? outline->outside : outline->names;
  }
  const PythonOutline::Function* function = find_named(outline->functions, part);
  return function ? function->digest : "";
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
  parts[""].insert(k_traced_paths);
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
