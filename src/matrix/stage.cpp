#include "ci_driver/matrix/stage.hpp"

namespace ci_driver::matrix {

std::vector<const LocatedTemplate*> texts_of(const Stage& stage) {
  std::vector<const LocatedTemplate*> texts;
  const auto add_optional = [&](const std::optional<LocatedTemplate>& text) {
    if (text) {
      texts.push_back(&*text);
    }
  };
  const auto add_list = [&](const LocatedTemplates& list) {
    std::ranges::transform(list, std::back_inserter(texts),
                           [](const LocatedTemplate& text) { return &text; });
  };
  const auto add_map = [&](const std::vector<Named<LocatedTemplate>>& map) {
    std::ranges::transform(map, std::back_inserter(texts),
                           [](const auto& entry) { return &entry.value; });
  };
  add_optional(stage.run);
  add_optional(stage.dir);
  add_map(stage.env);
  add_list(stage.junit);
  add_list(stage.coverage);
  for (const Named<Argument>& argument : stage.with) {
    add_list(argument.value.items);
  }
  for (const Named<Metric>& metric : stage.metrics) {
    add_optional(metric.value.file);
    add_optional(metric.value.regex);
    add_map(metric.value.min);
    add_map(metric.value.max);
    add_map(metric.value.max_regression);
    add_optional(metric.value.benchmark);
  }
  return texts;
}

Reads reads_of(const Stage& stage) {
  Reads reads;
  for (const LocatedTemplate* text : texts_of(stage)) {
    reads.add(text->value);
  }
  for (const std::optional<LocatedTemplate>* text : {&stage.name, &stage.condition}) {
    if (*text) {
      reads.add((*text)->value);
    }
  }
  for (const Named<LocatedTemplates>& list : stage.each) {
    for (const LocatedTemplate& entry : list.value) {
      reads.add(entry.value);
    }
  }
  if (stage.reuse_tests) {
    for (const LocatedTemplate& word : stage.reuse_tests->select) {
      reads.add(word.value);
    }
  }
  return reads;
}

}  // namespace ci_driver::matrix
