#include "measure.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/selector.hpp"

namespace ci_driver::matrix {
namespace {

std::optional<double> limit_for(const Metric::Limit& limit, const Platform& platform,
                                const expr::Context& context) {
  const auto rank = [&](const Named<LocatedTemplate>& entry) {
    return entry.name.empty() ? 1 : closeness(entry.name, platform);
  };
  const auto best = std::ranges::max_element(limit, {}, rank);
  const std::string text =
      best != limit.end() && rank(*best) > 0 ? render(best->value, context) : "";
  const auto number = parse_decimal(text);
  if (!number && !text.empty()) {
    throw UserError("{}: the limit '{}' is not a number", best->value.span.where(), text);
  }
  return number;
}

}  // namespace

Measure measure_of(const Named<Metric>& named, const Platform& platform,
                   const expr::Context& context) {
  const Metric& metric = named.value;
  const std::optional<LocatedTemplate>& subject = metric.file ? metric.file : metric.regex;
  return {.name = named.name,
          .from = metric.from,
          .subject = subject ? render(*subject, context) : "",
          .unit = metric.unit,
          .min = limit_for(metric.min, platform, context),
          .max = limit_for(metric.max, platform, context)};
}

}  // namespace ci_driver::matrix
