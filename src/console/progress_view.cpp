#include "ci_driver/console/progress_view.hpp"

#include <algorithm>
#include <chrono>
#include <span>
#include <string_view>
#include <tuple>

#include <fmt/core.h>

#include "characters.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::console {
namespace {

using Fields = std::vector<Table::Field>;

constexpr std::size_t k_column_gap = 2;
constexpr std::size_t k_time_columns = std::string_view("59m 59s").size();
/// The time left is shown only if this many columns remain for the id and the stage.
constexpr std::size_t k_least_name_columns = 24;

/// The longest start of `text` that fits in `columns`.
std::string_view fitting_start(std::string_view text, std::size_t columns) {
  std::string_view rest = text;
  while (!rest.empty() && display_width(first_character(rest)) <= columns) {
    columns -= display_width(first_character(rest));
    rest.remove_prefix(first_character(rest).size());
  }
  return text.substr(0, text.size() - rest.size());
}

std::string_view fitting_end(std::string_view text, std::size_t columns) {
  std::string_view rest = text;
  while (!rest.empty() && display_width(last_character(rest)) <= columns) {
    columns -= display_width(last_character(rest));
    rest.remove_suffix(last_character(rest).size());
  }
  return text.substr(rest.size());
}

/// Pads or shortens `text` to `columns`. It loses its middle, since ids often differ at the end.
std::string fit_to_column(std::string text, std::size_t columns) {
  if (display_width(text) > columns) {
    const std::string_view dots = fitting_start("...", columns);
    const std::size_t kept = columns - dots.size();
    text = fmt::format("{}{}{}", fitting_start(text, kept - (kept / 2)), dots,
                       fitting_end(text, kept / 2));
  }
  return text.append(columns - display_width(text), ' ');
}

/// Joins the fields in their colours, and leaves off what does not fit in `columns`.
std::string paint_row(const Fields& fields, std::size_t columns, const Painter& paint) {
  std::string row;
  for (const auto& [text, tone] : fields) {
    const std::string_view shown = fitting_start(text, columns);
    row += shown.empty() ? "" : paint(tone, shown);
    columns = shown.size() < text.size() ? 0 : columns - display_width(shown);
  }
  return row;
}

std::string format_elapsed(Duration elapsed) {
  return format_duration(std::chrono::floor<std::chrono::seconds>(elapsed));
}

std::string describe_time_left(const std::optional<results::TimeLeft>& left) {
  constexpr std::chrono::seconds second(1);
  if (!left) {
    return "";
  }
  if (!left->is_overdue) {
    const auto time = std::max(std::chrono::round<std::chrono::seconds>(left->time), second);
    return fmt::format("about {} left", format_duration(time));
  }
  return left->time < second ? "longer than usual"
                             : fmt::format("at least {} left", format_elapsed(left->time));
}

struct ColumnWidths {
  std::size_t id = 0;
  std::size_t stage = 0;
  std::size_t left = 0;  ///< With the gap before it. Zero if it is not shown.
};

/// Where the cells are too wide for `columns`, the id and the stage share what the times leave.
ColumnWidths lay_out_columns(std::span<const Progress::RunningCell> cells, std::size_t columns) {
  ColumnWidths widths;
  for (const Progress::RunningCell& cell : cells) {
    widths.id = std::max(widths.id, display_width(printable(cell.id)));
    widths.stage = std::max(widths.stage, display_width(printable(cell.stage)));
    if (cell.left) {
      widths.left = std::max(widths.left, k_column_gap + describe_time_left(cell.left).size());
    }
  }
  std::size_t for_names = columns - std::min(columns, k_time_columns + (2 * k_column_gap));
  if (for_names < widths.left + std::min(widths.id + widths.stage, k_least_name_columns)) {
    widths.left = 0;
  }
  for_names -= widths.left;
  widths.id = std::min(widths.id, for_names - std::min(widths.stage, for_names / 2));
  widths.stage = std::min(widths.stage, for_names - widths.id);
  return widths;
}

Fields cell_row(const Progress::RunningCell& cell, const ColumnWidths& widths) {
  const std::string gap(k_column_gap, ' ');
  Fields fields{{fit_to_column(printable(cell.id), widths.id) + gap, Tone::strong},
                {fit_to_column(printable(cell.stage), widths.stage) + gap, Tone::accent},
                {fmt::format("{:>{}}", format_elapsed(cell.elapsed), k_time_columns)}};
  if (cell.left && widths.left > 0) {
    fields.push_back(
        {gap + describe_time_left(cell.left), cell.left->is_overdue ? Tone::notice : Tone::faint});
  }
  return fields;
}

/// Failures come first, so that a narrow terminal still shows them.
Fields summary_row(const Progress& progress) {
  const std::size_t done = progress.passed + progress.failed + progress.blocked;
  const std::size_t total = done + progress.running.size() + progress.waiting;
  Fields fields{{fmt::format("[{}/{}] {}", done, total, format_elapsed(progress.elapsed))}};
  for (const auto& [count, state, tone] : {std::tuple(progress.failed, "failed", Tone::bad),
                                           {progress.blocked, "blocked", Tone::notice},
                                           {progress.passed, "passed", Tone::good},
                                           {progress.running.size(), "running", Tone::plain},
                                           {progress.waiting, "waiting", Tone::plain}}) {
    if (count > 0) {
      fields.push_back({fields.size() == 1 ? ": " : ", "});
      fields.push_back({fmt::format("{} {}", count, state), tone});
    }
  }
  return fields;
}

}  // namespace

Strings render_progress(const Progress& progress, Area room, const Painter& paint) {
  if (room.rows == 0) {
    return {};
  }
  Strings rows;
  const auto add = [&](const Fields& fields) {
    rows.push_back(paint_row(fields, room.columns, paint));
  };
  const std::size_t bar_rows = std::min(progress.bars.size(), (room.rows - 1) / 2);
  const std::size_t cell_rows = room.rows - 1 - bar_rows;
  const bool counts_the_rest = progress.running.size() > cell_rows && cell_rows > 1;
  const auto cells =
      std::span(progress.running)
          .first(std::min(progress.running.size(), cell_rows - (counts_the_rest ? 1 : 0)));

  const ColumnWidths widths = lay_out_columns(cells, room.columns);
  for (const Progress::RunningCell& cell : cells) {
    add(cell_row(cell, widths));
  }
  if (counts_the_rest) {
    add({{fmt::format("and {} more", progress.running.size() - cells.size()), Tone::faint}});
  }
  for (const std::string& bar : std::span(progress.bars).first(bar_rows)) {
    add({{printable(bar)}});
  }
  add(summary_row(progress));
  return rows;
}

}  // namespace ci_driver::console
