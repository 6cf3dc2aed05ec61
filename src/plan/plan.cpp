#include "ci_driver/plan/plan.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::plan {
namespace {

constexpr int k_schema = 1;

Json spelled_out(const Strings& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) {
    list.push_back(valid_utf8(text));
  }
  return list;
}

Json cell_to_json(const PlannedCell& cell) {
  Json json{{"id", cell.id},
            {"job", cell.job},
            {"platform", cell.platform.empty() ? Json() : Json(cell.platform)},
            {"gpu", text_or_null(cell.gpu)},
            {"action", k_actions(cell.action)},
            {"reason", valid_utf8(cell.reason)},
            {"needs", cell.needs},
            {"fingerprint", text_or_null(cell.fingerprint)},
            {"kind", k_kinds(cell.kind)},
            {"caller", cell.caller},
            {"allow_failure", cell.allow_failure},
            {"untested", cell.untested ? Json(k_untested(*cell.untested)) : Json()},
            {"recordable", cell.is_recordable},
            {"coverage", cell.measures_coverage},
            {"own_fingerprint", cell.own_fingerprint},
            {"gives_outputs", cell.gives_outputs},
            {"may_cut_off", cell.may_cut_off}};
  put_if_set(json, "gives_only_values", cell.gives_only_values);
  put_if_set(json, "may_end_as_skipped", cell.may_end_as_skipped);
  put_if_set(json, "waits_for", cell.waits_for);
  if (cell.if_needs != matrix::IfNeeds::passed) {
    json["if_needs"] = matrix::k_if_needs(cell.if_needs);
    json["follows"] = cell.follows;
  }
  put_if_set(json, "cache_key", cell.cache.github_key);
  if (const auto& forecast = cell.forecast) {
    json["forecast"] = {{"cut_off", forecast->is_cut_off},
                        {"tests_to_run", forecast->tests_to_run},
                        {"tests_reused", forecast->tests_reused},
                        {"seconds_saved", forecast->seconds_saved},
                        {"reason", valid_utf8(forecast->reason)}};
  }
  if (const auto& cached_pass = cell.cached_pass) {
    json["passed"] = {{"run", cached_pass->run},
                      {"time", cached_pass->time},
                      {"artifact", cached_pass->artifact},
                      {"has_outputs", cached_pass->has_outputs},
                      {"outputs_artifact", cached_pass->outputs_artifact},
                      {"id", cached_pass->id}};
  }
  return json;
}

std::optional<CachedPass> cached_pass_from_json(const Json& json) {
  return json.is_null()
             ? std::nullopt
             : std::optional(CachedPass{json.at("run"), json.at("time"), json.at("artifact"),
                                        json.at("has_outputs"), json.at("outputs_artifact"),
                                        text_at(json, "id")});
}

PlannedCell cell_from_json(const Json& json) {
  return {.id = json.at("id").get<std::string>(),
          .job = text_at(json, "/job"),
          .platform = text_at(json, "/platform"),
          .gpu = optional_text(json_at(json, "/gpu")),
          .kind = k_kinds.parse(text_at(json, "/kind")).value_or(Kind::stages),
          .caller = text_at(json, "/caller"),
          .allow_failure = json.value("allow_failure", false),
          .action = k_actions.require(text_at(json, "/action"), "action"),
          .reason = text_at(json, "/reason"),
          .untested = k_untested.parse(text_at(json, "/untested")),
          .needs = json.value("needs", Strings()),
          .waits_for = json.value("waits_for", Strings()),
          .if_needs = matrix::k_if_needs.require(json.value("if_needs", "passed"), "if_needs"),
          .follows = json.value("follows", Strings()),
          .fingerprint = optional_text(json_at(json, "/fingerprint")),
          .is_recordable = json.value("recordable", false),
          .measures_coverage = json.value("coverage", false),
          .cached_pass = cached_pass_from_json(json_at(json, "/passed")),
          .cache = {.github_key = text_at(json, "/cache_key")},
          .own_fingerprint = text_at(json, "/own_fingerprint"),
          .gives_outputs = json.value("gives_outputs", false),
          .gives_only_values = json.value("gives_only_values", false),
          .may_end_as_skipped = json.value("may_end_as_skipped", false),
          .may_cut_off = json.value("may_cut_off", false)};
}

Json trigger_to_json(const matrix::Trigger& trigger) {
  return {{"params", trigger.params},
          {"schedule", text_or_null(trigger.schedule)},
          {"github", Json::parse(expr::to_json(trigger.github))},
          {"pr", Json::parse(expr::to_json(trigger.pull_request))}};
}

matrix::Trigger trigger_from_json(const Json& json) {
  return json.is_null() ? matrix::Trigger()
                        : matrix::Trigger{json.at("params").get<StringMap>(),
                                          optional_text(json.at("schedule")),
                                          expr::from_json(compact(json.at("github"))),
                                          expr::from_json(compact(json.at("pr")))};
}

}  // namespace

const PlannedCell* Plan::find(std::string_view cell_id) const {
  const auto found = std::ranges::find(cells, cell_id, &PlannedCell::id);
  return found == cells.end() ? nullptr : &*found;
}

std::size_t Plan::count(Action action) const {
  return static_cast<std::size_t>(std::ranges::count(cells, action, &PlannedCell::action));
}

std::string to_json(const Plan& plan) {
  Json json{{"schema", k_schema},
            {"name", plan.name},
            {"tier", k_tiers(plan.tier)},
            {"changed", plan.changed ? spelled_out(*plan.changed) : Json()},
            {"change_origin", valid_utf8(plan.change_origin)},
            {"changed_areas", plan.changed_areas},
            {"warnings", spelled_out(plan.warnings)},
            {"blockers", spelled_out(plan.blockers)},
            {"commit", plan.commit},
            {"scope", plan.scope},
            {"wheel_overrides", plan.wheel_overrides},
            {"pins", plan.resolved_wheels},
            {"least_coverage", plan.least_coverage},
            {"changed_lines", plan.changed_lines ? Json(*plan.changed_lines) : Json()},
            {"cells", Json::array()}};
  std::ranges::transform(plan.cells, std::back_inserter(json["cells"]), cell_to_json);
  for (const auto& [cell, opened] : plan.learnt) {
    json["learnt"][cell] = ci_driver::to_json(opened);
  }
  json["declarations"] = to_json(plan.declarations);
  put_if_set(json, "touched_areas", plan.touched_areas);
  if (!plan.trigger.is_empty()) {
    json["trigger"] = trigger_to_json(plan.trigger);
  }
  put_if_set(json, "demand", plan.demand);
  if (plan.repeats) {
    json["repeats"] = *plan.repeats;
  }
  if (!plan.expectations.is_empty()) {
    json["expectations"] = ci_driver::to_json(plan.expectations);
  }
  return pretty(json);
}

Plan plan_from_json(std::string_view bytes, std::string_view what) {
  return read_versioned(bytes, k_schema, what, [](const Json& json) {
    Plan plan;
    plan.name = text_at(json, "/name");
    plan.tier = k_tiers.require(text_at(json, "/tier"), "tier");
    if (const Json& changed = json_at(json, "/changed"); !changed.is_null()) {
      plan.changed = changed.get<Strings>();
    }
    plan.change_origin = text_at(json, "/change_origin");
    plan.changed_areas = json.value("changed_areas", Strings());
    plan.touched_areas = json.value("touched_areas", Strings());
    plan.trigger = trigger_from_json(json_at(json, "/trigger"));
    plan.warnings = json.value("warnings", Strings());
    plan.blockers = json.value("blockers", Strings());
    plan.commit = text_at(json, "/commit");
    plan.scope = text_at(json, "/scope");
    plan.demand = text_at(json, "/demand");
    if (json.contains("repeats")) {
      plan.repeats = json.at("repeats").get<std::uint64_t>();
    }
    plan.wheel_overrides = json.value("wheel_overrides", StringMap());
    plan.resolved_wheels = json.value("pins", StringMap());
    for (const auto& learnt : json_at(json, "/learnt").items()) {
      plan.learnt[learnt.key()] = opened_paths_from_json(learnt.value());
    }
    plan.expectations = expectations_from_json(json_at(json, "/expectations"));
    plan.declarations = declarations_from_json(json_at(json, "/declarations"));
    plan.least_coverage = json.value("least_coverage", plan.least_coverage);
    if (const Json& lines = json_at(json, "/changed_lines"); !lines.is_null()) {
      plan.changed_lines = lines.get<Lines>();
    }
    std::ranges::transform(json.at("cells").get_ref<const Json::array_t&>(),
                           std::back_inserter(plan.cells), cell_from_json);
    return plan;
  });
}

}  // namespace ci_driver::plan
