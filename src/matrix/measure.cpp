#include "measure.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/selector.hpp"

namespace ci_driver::matrix {
namespace {

/// The entry that fits the platform best, or null.
const LocatedTemplate* entry_for(const Metric::Limit& limit, const Platform& platform) {
  const auto rank = [&](const Named<LocatedTemplate>& entry) {
    return entry.name.empty() ? 1 : closeness(entry.name, platform);
  };
  const auto best = std::ranges::max_element(limit, {}, rank);
  return best != limit.end() && rank(*best) > 0 ? &best->value : nullptr;
}

std::optional<double> limit_for(const LocatedTemplate* entry, const expr::Context& context,
                                bool is_share = false) {
  const std::string text = entry ? render(*entry, context) : "";
  const auto number = is_share ? parse_share(text) : parse_decimal(text);
  if (!number && !text.empty()) {
    throw UserError("{}: the limit '{}' is not {}", entry->span.where(), text,
                    is_share ? "a percentage such as 5%" : "a number");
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
          .min = limit_for(entry_for(metric.min, platform), context),
          .max = limit_for(entry_for(metric.max, platform), context),
          .better = direction_of(metric),
          .max_regression = limit_for(entry_for(metric.max_regression, platform), context, true),
          .benchmark = metric.benchmark ? render(*metric.benchmark, context) : "",
          .field = metric.field};
}

std::optional<double> parse_share(std::string_view text) {
  const auto percent =
      text.ends_with('%') ? parse_decimal(trim(text.substr(0, text.size() - 1))) : std::nullopt;
  return percent >= 0 ? percent : std::nullopt;
}

Better direction_of(const Metric& metric) {
  if (metric.better != Better::unknown) {
    return metric.better;
  }
  if (metric.field.ends_with("_per_second")) {
    return Better::higher;
  }
  if (metric.unit == "bytes" || seconds_in_unit(metric.unit)) {
    return Better::lower;
  }
  if (metric.min.empty() == metric.max.empty()) {
    return Better::unknown;
  }
  return metric.min.empty() ? Better::lower : Better::higher;
}

bool judges_regressions(const Matrix& matrix, const Cell& cell) {
  const auto has_limit = [](const Named<Metric>& metric) {
    return !metric.value.max_regression.empty();
  };
  for (const Step& step :
       cell.job->is_workflow_call() ? std::vector<Step>() : steps_of(matrix, cell)) {
    for (const auto& [stage, recipe] : step.frames()) {
      if (std::ranges::any_of(stage->metrics, has_limit)) {
        return true;
      }
      // A built-in recipe's metric has one only if the call gives that input.
      if (recipe && recipe->is_built_in && !find_named(stage->with, "max-regression")) {
        break;
      }
    }
  }
  return false;
}

}  // namespace ci_driver::matrix
