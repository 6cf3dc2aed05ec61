#include "written.hpp"

#include <algorithm>
#include <span>

#include "ci_driver/yaml/parse.hpp"

namespace ci_driver::areas {
namespace {

/// One value may stand for a list of one.
std::span<const yaml::Node> as_list(const yaml::Node* node) {
  if (!node || node->is_null()) {
    return {};
  }
  return node->is_list() ? std::span(node->items) : std::span(node, 1);
}

}  // namespace

WrittenMatrix::WrittenMatrix(const matrix::Matrix& matrix) {
  const Source& source = *matrix.jobs.front()->span.source;
  Diagnostics ignored;  // It has been loaded once already.
  m_root = yaml::parse(source.name, source.text, ignored).value_or(yaml::Node());
  m_lower_case = lower_ascii(source.text);
}

bool WrittenMatrix::asks_about(const std::string& area) const {
  // As in `changed[matrix.part]` or `toJSON(changed)`, which may read any area.
  const Strings endings{"." + lower_ascii(area), ".*", "[", " [", ")", " )", ",", "}}", " }}"};
  return std::ranges::any_of(endings, [&](const std::string& ending) {
    return contains(m_lower_case, "changed" + ending) || contains(m_lower_case, "touched" + ending);
  });
}

void WrittenMatrix::place_areas(ProposedJob& job) const {
  const auto areas_in_place_of = [&](const yaml::Node* written) {
    Strings areas;
    for (const yaml::Node& area : as_list(job.doubt.empty() ? nullptr : written)) {
      areas.push_back(area.text);
    }
    areas.insert(areas.end(), job.new_areas.begin(), job.new_areas.end());
    return areas;
  };
  const yaml::Node& definition = *m_root.find("jobs")->find(job.name);
  if (const yaml::Node* written = definition.find("areas"); written || job.doubt.empty()) {
    job.areas = areas_in_place_of(written);
  }
  for (const yaml::Node& platforms : as_list(definition.find("platforms"))) {
    for (const yaml::Entry& entry : platforms.entries) {
      if (const yaml::Node* written = entry.value.find("areas")) {
        job.overrides.push_back({entry.name, areas_in_place_of(written)});
      }
    }
  }
}

}  // namespace ci_driver::areas
