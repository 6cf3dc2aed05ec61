// A stored LastRun is a row of fields. A number ends with a space, and a text follows its length.
#include <charconv>

#include <fmt/format.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/results/last_run.hpp"

namespace ci_driver::results {
namespace {

constexpr std::string_view k_last_run_version = "tests 2";

class FieldWriter {
public:
  void number(std::size_t value) { m_bytes.append(fmt::format_int(value).c_str()).push_back(' '); }
  void flag(bool value) { number(value ? 1 : 0); }
  void text(std::string_view value) {
    number(value.size());
    m_bytes.append(value);
  }

  [[nodiscard]] std::string finish() && { return std::move(m_bytes); }

private:
  std::string m_bytes;
};

class FieldReader {
public:
  FieldReader(std::string_view bytes, std::string_view what) : m_rest(bytes), m_what(what) {}

  std::size_t number() {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(m_rest.begin(), m_rest.end(), value);
    require(error == std::errc() && end != m_rest.end() && *end == ' ');
    m_rest = {end + 1, m_rest.end()};
    return value;
  }
  bool flag() { return number() != 0; }
  /// The number of things that follow, each of which takes at least a byte.
  std::size_t count() {
    const std::size_t value = number();
    require(value <= m_rest.size());
    return value;
  }
  std::string text() {
    const std::size_t size = count();
    std::string value(m_rest.substr(0, size));
    m_rest.remove_prefix(size);
    return value;
  }

  void require(bool is_sound) const {
    if (!is_sound) {
      throw UserError("{} is damaged, or from another version", m_what);
    }
  }

private:
  std::string_view m_rest;
  std::string_view m_what;
};

void write_known_test(const KnownTest& test, FieldWriter& out) {
  out.text(test.name);
  out.flag(test.own_name != test.name);
  if (test.own_name != test.name) {
    out.text(test.own_name);
  }
  out.text(test.item);
  out.flag(test.is_item);
  out.flag(test.has_failed);
}

void read_known_test(FieldReader& in, KnownTest& test) {
  test.name = in.text();
  test.own_name = in.flag() ? in.text() : test.name;
  test.item = in.text();
  test.is_item = in.flag();
  test.has_failed = in.flag();
}

}  // namespace

std::string encode(const LastRun& last_run) {
  FieldWriter out;
  out.text(k_last_run_version);
  out.text(k_tiers(last_run.tier));
  out.text(last_run.schedule);
  out.number(last_run.params.size());
  for (const auto& [name, value] : last_run.params) {
    out.text(name);
    out.text(value);
  }
  out.flag(last_run.was_aborted);
  out.number(last_run.stages.size());
  for (const KnownStage& stage : last_run.stages) {
    out.text(stage.id);
    out.flag(stage.is_complete);
    out.flag(stage.failed_as_whole);
    out.number(stage.tests.size());
    for (const KnownTest& test : stage.tests) {
      write_known_test(test, out);
    }
  }
  return std::move(out).finish();
}

LastRun decode_last_run(std::string_view bytes, std::string_view what) {
  FieldReader in(bytes, what);
  in.require(in.text() == k_last_run_version);
  LastRun last_run;
  last_run.tier = k_tiers.require(in.text(), "tier");
  last_run.schedule = in.text();
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string name = in.text();
    last_run.params[name] = in.text();
  }
  last_run.was_aborted = in.flag();
  last_run.stages.resize(in.count());
  for (KnownStage& stage : last_run.stages) {
    stage.id = in.text();
    stage.is_complete = in.flag();
    stage.failed_as_whole = in.flag();
    stage.tests.resize(in.count());
    for (KnownTest& test : stage.tests) {
      read_known_test(in, test);
    }
  }
  return last_run;
}

}  // namespace ci_driver::results
