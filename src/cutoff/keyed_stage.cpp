#include "ci_driver/cutoff/keyed_stage.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/named_files.hpp"

// The name of a declared entry is a `PartKind`, a space, and what `why` calls it.
namespace ci_driver::cutoff {
namespace {

using results::TestInputs;

/// Beyond this many, files share one entry. That keeps a ledger small, and only `why` loses by it.
constexpr std::size_t k_most_files_named = 500;
/// Starts a key that the `ctest` recipe wrote. Its `files` have every word that looks like a path.
constexpr std::string_view k_ctest_prefix = "ctest:";
/// How an absolute path into the workspace starts, while an `EvalContext` does not say where that
/// is.
constexpr std::string_view k_workspace = "<workspace>/";

std::string entry_name(PartKind part, std::string_view what) {
  return fmt::format("{} {}", k_part_kinds(part), valid_utf8(what));
}

void add_file_entries(const CellInputs& inputs, const auto& paths, std::string_view what,
                      StringMap& entries) {
  Hasher all;
  for (const std::string& path : paths) {
    const CellInputs::File& file = inputs.files.at(path);
    if (paths.size() > k_most_files_named) {
      all.add(path, file.digest);
    } else {
      entries[entry_name(file.is_output ? PartKind::needs : PartKind::reads, path)] += file.digest;
    }
  }
  if (paths.size() > k_most_files_named) {
    entries[entry_name(PartKind::reads, what)] = all.hex();
  }
}

TestInputs file_inputs(const CellInputs& inputs, const auto& paths, std::string_view what) {
  StringMap entries;
  add_file_entries(inputs, paths, what, entries);
  return TestInputs(std::move(entries));
}

Strings paths_matching(const CellInputs& inputs, const Patterns& patterns,
                       const Patterns& but_not = {}) {
  PathMatcher matcher({patterns, but_not});
  Strings paths;
  for (const auto& [path, file] : inputs.files) {
    if (matcher.lists_of(matcher.classify(path)) == PathMatcher::Lists{0}) {
      paths.push_back(path);
    }
  }
  return paths;
}

/// The list's values, then its files as a command in `folder` must name them.
Strings expand_among(const CellInputs& inputs, const matrix::EachList& list,
                     const std::string& folder) {
  Strings entries;
  matrix::EachList relative;
  for (const std::string& entry : list.entries) {
    if (!list.is_pattern(entry)) {
      entries.push_back(entry);
    } else if (entry.starts_with(k_workspace)) {
      const Pattern pattern = Pattern::parse("./" + entry.substr(k_workspace.size()));
      for (const std::string& path : paths_matching(inputs, {pattern})) {
        entries.push_back(std::string(k_workspace) + path);
      }
    } else {
      relative.entries.push_back(entry);
    }
  }
  for (const std::string& path : paths_matching(inputs, relative.patterns())) {
    entries.push_back(matrix::EachList::name_of_file("/" + path, "/" + folder));
  }
  return entries;
}

Strings values_of_item(const matrix::Item& item) {
  Strings values;
  if (const expr::Object* members = item.value.object()) {
    for (const auto& [name, value] : *members) {
      values.push_back(value.text());
    }
  } else {
    values.push_back(item.label);
  }
  return values;
}

StringMap all_entries(const std::vector<TestInputs>& all) {
  StringMap entries;
  for (const TestInputs& inputs : all) {
    entries.insert(inputs.entries().begin(), inputs.entries().end());
  }
  return entries;
}

Difference difference_of(std::string_view name, ChangeKind change) {
  const std::size_t space = name.find(' ');
  return {k_part_kinds.parse(name.substr(0, space)).value_or(PartKind::reads),
          std::string(name.substr(space + 1)), change};
}

bool is_from_notes(const KeyLine& line) {
  return line.key && line.key->starts_with(k_notes_prefix);
}

}  // namespace

KeyedStage::KeyedStage(const matrix::Step& step, const expr::Context& context,
                       matrix::TestReuse reuse, const CellInputs& inputs)
    : m_reuse(std::move(reuse)),
      m_inputs(inputs),
      m_traced_files(inputs, paths_matching(inputs, m_reuse.traces),
                     paths_matching(inputs, m_reuse.covers, m_reuse.traces)),
      m_all_inputs(sha256(inputs.digest() + value_or(inputs.keys, m_reuse.keys.value_or("")))) {
  if (m_reuse.keys) {
    read_keys(*m_reuse.keys);
  }
  if (step.fans_out()) {
    add_items(step, context);
  } else {
    describe_command(step, context);
  }
  if (step.has_coverage()) {
    m_measures.emplace_back("coverage");
  }
  divide_inputs();
}

void KeyedStage::describe_command(const matrix::Step& step, const expr::Context& context) {
  const matrix::Invocation invocation = step.invocation(context);
  if (invocation.junit.empty()) {
    m_narrowing = Narrowing::silent_tool;
  } else {
    m_narrowing =
        invocation.env.contains(k_plugins_variable) ? Narrowing::plugin : Narrowing::reporting_tool;
    m_min_tests = step.limits().min_tests.value_or(1);
  }
  m_measures = names_of(invocation.measures);
  m_is_indivisible = std::ranges::any_of(invocation.measures, [](const matrix::Measure& measure) {
    return measure.min || measure.max || measure.max_regression;
  });
}

void KeyedStage::read_keys(const std::string& path) {
  const auto bytes = m_inputs.keys.find(path);
  if (bytes == m_inputs.keys.end()) {
    m_fault = fmt::format("the keys file {} is not among the outputs of its needs", path);
    return;
  }
  try {
    m_listed = parse_keys(bytes->second, path);
  } catch (const UserError& error) {
    m_fault = error.what();
  }
}

/// Lists the items that the cell's inputs foretell. An earlier stage may make others.
void KeyedStage::add_items(const matrix::Step& step, const expr::Context& context) {
  const KeyLines lines = std::exchange(m_listed, {});
  std::vector<matrix::EachList> lists = step.each(context);
  const std::vector<matrix::Item> samples = combine(lists);
  const std::string folder =
      samples.empty() ? ""
                      : matrix::path_from_root(step.invocation(samples.front().in(context)).dir);
  if (!samples.empty() && step.limits().min_tests) {
    // Reports that all items share are counted together.
    const Strings reports = step.invocation(samples.front().in(context)).junit;
    m_is_indivisible = !reports.empty() && std::ranges::all_of(reports, has_wildcard);
  }
  for (matrix::EachList& list : lists) {
    list.entries = expand_among(m_inputs, list, folder);
  }
  for (const matrix::Item& item : combine(lists)) {
    const std::string name = valid_utf8(replace_all(item.label, k_workspace, ""));
    KeyLine& line = m_listed[name];
    if (const auto given = lines.find(name); given != lines.end()) {
      line = given->second;
    }
    for (const std::string& value : values_of_item(item)) {
      const std::string path = matrix::path_from_root(
          value.starts_with(k_workspace) ? value.substr(k_workspace.size())
                                         : (fs::path(".") / folder / value).native());
      if (!path.empty() && !m_inputs.files_at(path).empty()) {
        line.files.push_back(path);
      }
    }
  }
}

void KeyedStage::divide_inputs() {
  const Strings& covered = m_traced_files.covered();
  Strings others;
  for (const auto& [path, file] : m_inputs.files) {
    if (!std::ranges::binary_search(covered, path) &&
        !std::ranges::binary_search(m_traced_files.traced(), path)) {
      others.push_back(path);
    }
  }
  StringMap common{{entry_name(PartKind::definition, "the job"), m_inputs.definition}};
  for (const auto& [cell, digest] : m_inputs.needs) {
    common[entry_name(PartKind::needs, cell)] = digest;
  }
  for (const auto& [path, digest] : m_inputs.learnt) {
    std::string& entry = common[entry_name(
        PartKind::reads, m_inputs.learnt.size() > k_most_files_named ? "a learnt path" : path)];
    entry = sha256(fmt::format("{} {} {}", entry, path, digest));
  }
  add_file_entries(m_inputs, others, "a file that counts for every test", common);
  m_common = TestInputs(std::move(common));

  std::set<std::string> named;
  for (const auto& [test, line] : m_listed) {
    for (const std::string& path : line.files) {
      if (m_named.contains(path)) {
        continue;
      }
      std::set<std::string> found = m_inputs.files_at(path);
      m_named.emplace(
          path, found.empty() ? TestInputs(StringMap{{entry_name(PartKind::reads, path), "absent"}})
                              : file_inputs(m_inputs, found, "a file in " + path));
      if (found.empty()) {
        m_absent.insert(path);
      }
      named.merge(found);
    }
  }
  Strings unnamed;
  std::ranges::set_difference(covered, named, std::back_inserter(unnamed));
  m_unnamed_paths = sha256(join(unnamed, "\n"));
  m_covered = file_inputs(m_inputs, covered, "a covered file");
  m_unnamed = file_inputs(m_inputs, unnamed, "a covered file that no test names");
}

std::vector<TestInputs> KeyedStage::inputs_of(const KeyLine& line) const {
  std::vector<TestInputs> all{m_common};
  StringMap own;
  if (line.key) {
    own[entry_name(PartKind::needs, "its key")] = sha256(*line.key);
  }
  // A path that names nothing may be a slip for a covered file, unless the recipe wrote it.
  const auto is_absent = [&](const std::string& path) { return m_absent.contains(path); };
  if (!line.key ||
      (!line.key->starts_with(k_ctest_prefix) && std::ranges::any_of(line.files, is_absent))) {
    all.push_back(line.files.empty() ? m_covered : m_unnamed);
  }
  if (!line.other_fields.empty()) {
    own[entry_name(PartKind::needs, "its line of the keys file")] = sha256(line.other_fields);
  }
  if (!own.empty()) {
    all.emplace_back(std::move(own));
  }
  for (const std::string& path : line.files) {
    all.push_back(m_named.at(path));
  }
  return all;
}

std::vector<TestInputs> KeyedStage::declared(std::string_view test) const {
  const auto line = m_listed.find(test);
  return line == m_listed.end() ? inputs_of({}) : inputs_of(line->second);
}

std::vector<TestInputs> KeyedStage::declared(std::string_view test, const Trace& real_run) const {
  const auto line = m_listed.find(test);
  return line != m_listed.end() && is_from_notes(line->second)
             ? inputs_of({line->second.files, real_run.key, line->second.other_fields})
             : declared(test);
}

bool KeyedStage::is_traced(std::string_view test) const {
  const auto line = m_listed.find(test);
  return !m_reuse.traces.empty() || (line != m_listed.end() && is_from_notes(line->second));
}

bool KeyedStage::has_inputs_of(std::string_view test, const results::TestPass& pass) {
  return pass.declared == declared(test) &&
         std::ranges::all_of(pass.traced, [&](const TestInputs& inputs) {
           return m_traced_files.changes_in(inputs).empty();
         });
}

Differences KeyedStage::differences(std::string_view test, const results::TestPass& pass) {
  const StringMap before = all_entries(pass.declared);
  const StringMap now = all_entries(declared(test));
  Differences found;
  for (const auto& [name, digest] : now) {
    if (value_or(before, name) != digest) {
      found.push_back(
          difference_of(name, before.contains(name) ? ChangeKind::changed : ChangeKind::added));
    }
  }
  for (const auto& [name, digest] : before) {
    if (!now.contains(name)) {
      found.push_back(difference_of(name, ChangeKind::removed));
    }
  }
  std::set<std::string> traced;
  for (const TestInputs& inputs : pass.traced) {
    const Strings& changes = m_traced_files.changes_in(inputs);
    traced.insert(changes.begin(), changes.end());
  }
  for (const std::string& name : traced) {
    found.push_back({PartKind::reads, describe_traced(name)});
  }
  return found;
}

}  // namespace ci_driver::cutoff
