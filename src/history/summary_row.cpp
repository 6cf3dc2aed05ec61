#include "summary_row.hpp"

#include <charconv>
#include <type_traits>

#include "sqlite.hpp"

namespace ci_driver::history {
namespace {

class RowWriter {
public:
  void operator()(const auto&... fields) { (add(fields), ...); }
  void count(const auto& list) { add(list.size()); }
  [[nodiscard]] std::string take() && { return std::move(m_text); }

private:
  template <typename T>
  void add(const T& field) {
    if constexpr (std::is_same_v<T, std::string>) {
      m_text += std::string_view(field).substr(0, field.find('\0'));
    } else if constexpr (std::is_floating_point_v<T>) {
      m_text += fmt::format("{}", field);
    } else {
      m_text += std::to_string(static_cast<std::uint64_t>(field));
    }
    m_text += '\0';
  }

  std::string m_text;
};

class RowReader {
public:
  explicit RowReader(std::string_view text) : m_text(text) {}

  void operator()(auto&... fields) { (take(fields), ...); }
  void count(auto& list) { list.resize(std::min(number<std::size_t>(), m_text.size())); }

private:
  std::string_view next() {
    const std::size_t end = m_text.find('\0');
    if (end == std::string_view::npos) {
      throw sqlite::Error("a summary is cut short");
    }
    return std::exchange(m_text, m_text.substr(end + 1)).substr(0, end);
  }

  template <typename T>
  T number() {
    const std::string_view text = next();
    T value{};
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
      throw sqlite::Error("a summary has a bad number");
    }
    return value;
  }

  template <typename T>
  void take(T& field) {
    if constexpr (std::is_same_v<T, std::string>) {
      field = next();
    } else if constexpr (std::is_floating_point_v<T>) {
      field = number<T>();
    } else {
      field = static_cast<T>(number<std::uint64_t>());
    }
  }

  std::string_view m_text;
};

// Each of these lists the fields once, for the writer and for the reader.

void visit_facts(analysis::AttemptSummary& summary, auto& row) {
  row(summary.status, summary.is_partial, summary.has_carried_work, summary.commit, summary.run,
      summary.run_attempt, summary.schedule, summary.params, summary.tier, summary.inputs,
      summary.second_key, summary.runner, summary.started, summary.seconds, summary.gpu_wait,
      summary.seconds_saved, summary.seconds_spareable, summary.tests);
  auto& [of_tests, of_cells] = summary.miss_rate;
  row(of_tests.would_reuse, of_tests.missed, of_cells.would_reuse, of_cells.missed);
  row.count(summary.devices);
  for (auto& [id, target, name, uuid, pci, driver] : summary.devices) {
    row(id, target, name, uuid, pci, driver);
  }
}

void visit_readings(analysis::AttemptSummary& summary, auto& row) {
  row.count(summary.readings);
  for (auto& [stage, name, unit, better, value] : summary.readings) {
    row(stage, name, unit, better, value);
  }
}

}  // namespace

SummaryRow encode_summary(analysis::AttemptSummary summary) {
  RowWriter facts;
  RowWriter readings;
  visit_facts(summary, facts);
  visit_readings(summary, readings);
  return {std::move(facts).take(), std::move(readings).take()};
}

analysis::AttemptSummary decode_summary(std::string_view facts, std::string_view readings) {
  analysis::AttemptSummary summary;
  RowReader of_facts(facts);
  visit_facts(summary, of_facts);
  if (!readings.empty()) {
    RowReader of_readings(readings);
    visit_readings(summary, of_readings);
  }
  return summary;
}

}  // namespace ci_driver::history
