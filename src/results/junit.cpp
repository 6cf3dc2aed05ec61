#include "ci_driver/results/junit.hpp"

#include <unordered_map>

#include <pugixml.hpp>

#include "ci_driver/base/unicode.hpp"
#include "failure_message.hpp"

namespace ci_driver::results {
namespace {

constexpr std::size_t k_longest_message = 4000;
constexpr int k_deepest_suite = 100;

std::string_view attribute(const pugi::xml_node& node, const char* name) {
  return node.attribute(name).value();
}

bool is_failure(std::string_view element) {
  return element == "failure" || element == "error";
}

/// Maven's Surefire and pytest's plug-ins record earlier attempts inside a case.
bool is_earlier_failure(std::string_view element) {
  return element == "flakyFailure" || element == "flakyError" || element == "rerun";
}

Outcome merge(Outcome earlier, Outcome later) {
  if (later == Outcome::skipped) {
    return earlier;
  }
  const bool had_failed = earlier == Outcome::failed || earlier == Outcome::flaky;
  return later == Outcome::passed && had_failed ? Outcome::flaky : later;
}

class JunitReader {
public:
  explicit JunitReader(const Censor& censor) : m_censor(censor) {}

  /// Returns how many failures were written below `suite`.
  std::size_t read_suite(const pugi::xml_node& suite, const std::string& parent, int depth) {
    if (depth > k_deepest_suite) {
      throw Mistake("its suites nest deeper than the limit of {}", k_deepest_suite);
    }
    const std::string path = fmt::format("{}/{}", parent, attribute(suite, "name"));
    std::size_t failures = 0;
    for (const pugi::xml_node& child : suite.children()) {
      const std::string_view element = child.name();
      if (element == "testcase") {
        failures += read_case(child, suite, path) ? 1U : 0U;
      } else if (element == "testsuite" || element == "testsuites") {
        failures += read_suite(child, path, depth + 1);
      } else if (is_failure(element)) {
        failures += add_suite_failure(suite, message_of(child));
      }
    }
    // A runner that crashes between tests may count the error and write no case for it.
    if (failures == 0 &&
        suite.attribute("failures").as_llong() + suite.attribute("errors").as_llong() > 0) {
      return add_suite_failure(suite, "the suite counts failures that none of its tests shows");
    }
    return failures;
  }

  std::vector<TestCase> take() { return std::move(m_cases); }

private:
  [[nodiscard]] std::string censored(std::string_view text) const {
    const std::string plain = strip_controls(trim(text));
    return valid_utf8(m_censor ? m_censor(plain) : plain);
  }

  [[nodiscard]] std::string clean(std::string_view text) const {
    return abbreviate(censored(text), k_longest_message);
  }

  static std::string text_of(const pugi::xml_node& node) {
    std::string text;
    for (const pugi::xml_node& piece : node.children()) {
      text += piece.value();
    }
    return text;
  }

  /// CTest says only in the test's `output` why it failed, and at times writes no `failure`.
  [[nodiscard]] std::string message_of(const pugi::xml_node& failure,
                                       const pugi::xml_node& output = {}) const {
    const std::string body = text_of(failure);
    const std::string_view headline = trim(attribute(failure, "message"));
    std::string message(trim(body));
    if (!message.starts_with(headline)) {
      message = fmt::format("{}\n{}", headline, message);
    }
    if (const std::string printed = text_of(output); !trim(printed).empty()) {
      message = fmt::format("{}\n{}", message.empty() ? "Failed" : trim(message), trim(printed));
    }
    return keep_ends(lead_with_cause(censored(message)), k_longest_message);
  }

  std::size_t add_suite_failure(const pugi::xml_node& suite, std::string message) {
    const std::string_view name = attribute(suite, "name");
    m_cases.push_back(
        {clean(name.empty() ? "(suite)" : name), Outcome::failed, 0, std::move(message)});
    return 1;
  }

  void read_outcome(const pugi::xml_node& node, TestCase& test) const {
    // CTest and GoogleTest also say it in attributes, and at times only there.
    const std::string_view status = attribute(node, "status");
    const std::string_view result = attribute(node, "result");
    if (status.starts_with("fail") || status == "error") {
      test.outcome = Outcome::failed;
    } else if (status == "notrun" || status == "disabled" || status == "skipped" ||
               result == "skipped" || result == "suppressed") {
      test.outcome = Outcome::skipped;
      test.message = status == "disabled" || result == "suppressed" ? "disabled" : "";
    }
    pugi::xml_node failure;
    for (const pugi::xml_node& child : node.children()) {
      const std::string_view element = child.name();
      if (is_failure(element)) {
        test.outcome = Outcome::failed;
        test.message = message_of(child);
        failure = child;
        break;
      }
      if (element == "skipped" && test.outcome != Outcome::failed) {
        const std::string_view reason = attribute(child, "message");
        test.outcome = Outcome::skipped;
        test.message = clean(reason.empty() ? text_of(child) : reason);
      } else if (is_earlier_failure(element) && test.outcome == Outcome::passed) {
        test.outcome = Outcome::flaky;
        test.message = message_of(child);
      }
    }
    if (test.outcome == Outcome::failed && (test.message.empty() || status == "fail")) {
      test.message = message_of(failure, node.child("system-out"));
    }
  }

  /// Whether it is a failure, or was one.
  bool read_case(const pugi::xml_node& node, const pugi::xml_node& suite, const std::string& path) {
    const std::string_view name = attribute(node, "name");
    const std::string_view group =
        node.attribute("classname").as_string(suite.attribute("name").value());
    TestCase test{clean(group.empty() || group == name ? std::string(name)
                                                       : fmt::format("{}::{}", group, name))};
    test.seconds = parse_decimal(attribute(node, "time")).value_or(0);
    read_outcome(node, test);
    if (test.outcome == Outcome::failed) {
      test.file = clean(attribute(node, "file"));
      test.line = node.attribute("line").as_uint();
    }
    const bool failed = test.outcome == Outcome::failed || test.outcome == Outcome::flaky;

    const std::string key =
        fmt::format("{}\n{}\n{}\n{}", path, attribute(node, "file"), group, name);
    const auto [position, is_new] = m_positions.try_emplace(key, m_cases.size());
    if (is_new || name.empty()) {
      m_cases.push_back(std::move(test));
      return failed;
    }
    TestCase& earlier = m_cases[position->second];
    earlier.seconds += test.seconds;
    if (earlier.outcome == Outcome::passed || earlier.outcome == Outcome::skipped) {
      earlier.message = test.outcome == Outcome::skipped ? earlier.message : test.message;
    }
    earlier.outcome = merge(earlier.outcome, test.outcome);
    return failed;
  }

  const Censor& m_censor;
  std::vector<TestCase> m_cases;
  std::unordered_map<std::string, std::size_t> m_positions;
};

}  // namespace

std::vector<TestCase> read_junit(std::string bytes, std::string_view what, const Censor& censor) {
  // Tests print anything, and reporters copy it in. Of all that, only a NUL stops the parser.
  if (bytes.substr(0, 4).find('\0') == std::string::npos) {
    std::ranges::replace(bytes, '\0', ' ');
  }
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer_inplace(bytes.data(), bytes.size()); !parsed) {
    throw Mistake("{} is not XML: {}, at byte {}", what, lower_ascii(parsed.description()),
                  parsed.offset);
  }
  const std::string_view root = document.document_element().name();
  if (root != "testsuites" && root != "testsuite") {
    throw Mistake("{} is not a JUnit report: its root is <{}>", what,
                  printable(abbreviate(root, 40)));
  }
  JunitReader reader(censor);
  reader.read_suite(document, "", 0);
  return reader.take();
}

std::string strip_controls(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\x1b' && text.substr(at + 1).starts_with('[')) {
      at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
    } else if (static_cast<unsigned char>(c) >= ' ' || c == '\n' || c == '\t') {
      plain += c;
    }
  }
  return plain;
}

}  // namespace ci_driver::results
