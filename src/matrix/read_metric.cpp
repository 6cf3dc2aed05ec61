#include "ci_driver/base/error.hpp"
#include "ci_driver/base/regex.hpp"
#include "measure.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

using From = Metric::From;

void read_limit(Reader& reader, const Node* node, Metric::Limit& limit, bool is_share = false) {
  if (node && node->is_map()) {
    reader.read(*node, limit);
  } else if (node) {
    reader.read(*node, limit.emplace_back(Named<LocatedTemplate>{"", node->span, {}}).value);
  }
  for (const Named<LocatedTemplate>& entry : limit) {
    const expr::Template& number = entry.value.value;
    const std::string& text = number.source();
    if (number.is_constant() && !text.empty() &&
        !(is_share ? parse_share(text) : parse_decimal(text))) {
      reader.diagnostics.error(
          entry.value.span, fmt::format("expected {}, found '{}'",
                                        is_share ? "a percentage such as 5%" : "a number", text));
    }
  }
}

void check_metric_regex(Reader& reader, const LocatedTemplate& regex) {
  try {
    if (regex.value.is_constant() && Regex(regex.value.source()).groups() != 1) {
      reader.diagnostics.error(regex.span, "the regex must have one group, around the number");
    }
  } catch (const UserError& error) {
    reader.diagnostics.error(regex.span, error.what());
  }
}

void read_benchmark_keys(Reader& reader, const Node& node, Fields& fields, Metric& metric) {
  metric.field = "real_time";
  fields.read("benchmark", metric.benchmark);
  fields.read("field", metric.field);
  const bool is_time = is_benchmark_time(metric.field);
  metric.unit = is_time ? "ms" : "";
  fields.read("unit", metric.unit);
  if (is_time && !seconds_in_unit(metric.unit)) {
    reader.wrong_type(*node.find("unit"), "'s', 'ms', 'us' or 'ns'");
  }
}

/// Reads the keys that depend on `from`.
void read_source(Reader& reader, const Node& node, Fields& fields, Metric& metric) {
  metric.from == From::size || metric.from == From::benchmark
      ? fields.require("file", metric.file)
      : fields.forbid("file", "goes with 'from: size' or 'from: benchmark'");
  metric.from == From::output ? fields.require("regex", metric.regex)
                              : fields.forbid("regex", "goes with 'from: output'");
  if (metric.from == From::benchmark) {
    read_benchmark_keys(reader, node, fields, metric);
    return;
  }
  fields.forbid("benchmark", "goes with 'from: benchmark'");
  fields.forbid("field", "goes with 'from: benchmark'");
  if (metric.from == From::output) {
    fields.read("unit", metric.unit);
  } else {
    metric.unit = metric.from == From::time ? "s" : "bytes";
    fields.forbid("unit", "goes with 'from: output' or 'from: benchmark'");
  }
}

}  // namespace

bool Reader::read(const Node& node, Metric& metric) {
  Fields fields(*this, node, "a metric", node.span);
  const Node* from = fields.require("from");
  if (from && choose(*from, "source", k_metric_sources, metric.from)) {
    read_source(*this, node, fields, metric);
  } else {
    for (const char* key : {"file", "regex", "benchmark", "field", "unit"}) {
      std::ignore = fields.take(key);
    }
  }
  if (metric.regex) {
    check_metric_regex(*this, *metric.regex);
  }
  read_limit(*this, fields.take("min"), metric.min);
  read_limit(*this, fields.take("max"), metric.max);
  const Node* better = fields.take("better");
  if (better) {
    choose(*better, "direction", k_better, metric.better);
  }
  const Node* regression = fields.take("max-regression");
  read_limit(*this, regression, metric.max_regression, true);
  if (regression && !better && direction_of(metric) == Better::unknown) {
    diagnostics.warning(regression->span,
                        "nothing says which way is worse, so a move either way fails",
                        "add 'better: higher' or 'better: lower'");
  }
  fields.finish();
  return true;
}

}  // namespace ci_driver::matrix
