#include <fmt/core.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/plan/replay.hpp"

namespace ci_driver::plan {
namespace {

using Totals = std::vector<matrix::Named<Replay::Total>>;

struct Difference {
  const Replay::Row* row;
  Strings only_first;
  Strings only_second;
};

Strings without(Strings ids, const Strings& others) {
  std::erase_if(ids, [&](const std::string& id) { return has(others, id); });
  return ids;
}

std::vector<Difference> differences(const Replay& first, const Replay& second) {
  std::vector<Difference> found;
  for (std::size_t i = 0; i < first.rows().size(); ++i) {
    const Strings& a = first.rows()[i].running;
    const Strings& b = second.rows()[i].running;
    Difference difference{&first.rows()[i], without(a, b), without(b, a)};
    if (!difference.only_first.empty() || !difference.only_second.empty()) {
      found.push_back(std::move(difference));
    }
  }
  return found;
}

std::string render_totals(const std::string& heading, const Totals& totals, const Painter& paint) {
  Table table({heading, "cells", "gpu cells", "cost"});
  for (const auto& [name, span, total] : totals) {
    table.add({{name},
               {std::to_string(total.cells)},
               {std::to_string(total.gpu_cells)},
               {format_number(total.cost)}});
  }
  return table.render(paint);
}

std::string render_one(const Replay& replay, const Painter& paint) {
  const Replay::Total& total = replay.total();
  const auto commits = static_cast<double>(std::max<std::size_t>(replay.rows().size(), 1));
  return fmt::format("{} over {}\n\n{}\n{}\n{}, {} on GPU runners ({} a commit), cost {}\n",
                     paint(Tone::strong, replay.label()), count_of(replay.rows().size(), "commit"),
                     render_totals("job", replay.by_job(), paint),
                     render_totals("platform", replay.by_platform(), paint),
                     count_of(total.cells, "cell"), total.gpu_cells,
                     format_decimal(static_cast<double>(total.gpu_cells) / commits),
                     format_number(total.cost));
}

Json total_to_json(const Replay::Total& total) {
  return {{"cells", total.cells}, {"gpu_cells", total.gpu_cells}, {"cost", total.cost}};
}

Json one_to_json(const Replay& replay) {
  Json json{{"schema", 1},
            {"matrix", replay.label()},
            {"warnings", replay.warnings()},
            {"total", total_to_json(replay.total())},
            {"jobs", Json::object()},
            {"platforms", Json::object()},
            {"commits", Json::array()}};
  for (const auto& job : replay.by_job()) {
    json["jobs"][job.name] = total_to_json(job.value);
  }
  for (const auto& platform : replay.by_platform()) {
    json["platforms"][platform.name] = total_to_json(platform.value);
  }
  for (const Replay::Row& row : replay.rows()) {
    Json commit{{"commit", row.commit}, {"title", valid_utf8(row.title)}, {"run", row.running}};
    commit.update(total_to_json(row.total));
    json["commits"].push_back(std::move(commit));
  }
  return json;
}

}  // namespace

std::string render_table(const Replay& replay, const Replay* other, const Painter& paint) {
  if (!other) {
    return render_one(replay, paint);
  }
  const auto found = differences(replay, *other);
  std::string text = fmt::format("{}\n{}\nThey differ on {}.\n", render_one(replay, paint),
                                 render_one(*other, paint), count_of(found.size(), "commit"));
  for (const auto& [row, only_first, only_second] : found) {
    text += fmt::format("\n{} {}\n", paint(Tone::accent, row->commit.substr(0, 10)),
                        printable(row->title));
    for (const auto& [ids, side] :
         {std::pair(&only_first, &replay), std::pair(&only_second, other)}) {
      if (!ids->empty()) {
        text += fmt::format("  only {}: {}\n", side->label(), join(*ids, ", "));
      }
    }
  }
  return text;
}

std::string to_json(const Replay& replay, const Replay* other) {
  Json json = one_to_json(replay);
  if (other) {
    json["against"] = one_to_json(*other);
    json["differences"] = Json::array();
    for (const auto& [row, only_first, only_second] : differences(replay, *other)) {
      json["differences"].push_back(
          {{"commit", row->commit}, {"only_matrix", only_first}, {"only_against", only_second}});
    }
  }
  return pretty(json);
}

}  // namespace ci_driver::plan
