#include "ci_driver/cutoff/traces.hpp"

#include <utility>

#include "ci_driver/base/strings.hpp"
#include "test_lines.hpp"

namespace ci_driver::cutoff {
namespace {

void add_traced_paths(const Json& line, std::string_view field, std::set<std::string>& paths) {
  if (const auto list = line.find(field); list != line.end()) {
    paths.merge(list->get<std::set<std::string>>());
  }
}

void add_to_trace(const Json& line, Trace& trace) {
  if (const auto ran = line.find("ran"); ran != line.end()) {
    for (const auto& [path, lines] : ran->get_ref<const Json::object_t&>()) {
      trace.ran[path].merge(lines.get<std::set<std::size_t>>());
    }
  }
  add_traced_paths(line, "loaded", trace.loaded);
  add_traced_paths(line, "whole", trace.whole);
  trace.is_blind |= line.value("blind", false);
}

class TraceReader {
public:
  /// Throws if the line cannot be read.
  void add(const Json& line) {
    if (line.at("test").is_null()) {
      add_to_trace(line, m_traces.shared);
      add_traced_paths(line, "test_modules", m_traces.test_modules);
      m_has_shared_line = true;
      return;
    }
    const std::string name = test_named_by(line);
    add_to_trace(line, m_traces.tests[name]);
    if (auto key = key_in(line)) {
      m_keys[name].insert(std::move(*key));
    }
  }

  void lose_line() { m_traces.shared.is_blind = true; }

  [[nodiscard]] Traces finish() && {
    m_traces.shared.is_blind |= !m_has_shared_line;
    for (const auto& [name, keys] : m_keys) {
      m_traces.tests[name].key = merge_keys(keys);
    }
    return std::move(m_traces);
  }

private:
  Traces m_traces;
  std::map<std::string, std::set<std::string>> m_keys;  ///< By test.
  bool m_has_shared_line = false;
};

}  // namespace

Traces parse_traces(std::string_view bytes) {
  TraceReader reader;
  for (const std::string_view line : split(bytes, '\n')) {
    try {
      if (!trim(line).empty()) {
        reader.add(parse_json(line, k_traces_file));
      }
    } catch (const UserError&) {
      reader.lose_line();
    } catch (const Json::exception&) {
      reader.lose_line();
    }
  }
  return std::move(reader).finish();
}

}  // namespace ci_driver::cutoff
