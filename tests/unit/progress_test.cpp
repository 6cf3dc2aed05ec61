#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/console/last_line.hpp"
#include "ci_driver/console/progress_view.hpp"
#include "ci_driver/results/timing.hpp"

namespace ci_driver::console {
namespace {

using results::TimeLeft;
using testing::ElementsAre;

Progress sample_progress() {
  return {.running = {{"build@cpu", "compile", Duration(72.9), TimeLeft{Duration(40.2), false}},
                      {"test@mi325/shard=2", "unit", Duration(9), TimeLeft{Duration(5.5), true}},
                      {"docs@cpu", "html", Duration(4000), TimeLeft{Duration(0), true}},
                      {"lint@cpu", "preparing", Duration(0.4)}},
          .passed = 2,
          .failed = 1,
          .waiting = 3,
          .elapsed = Duration(4001)};
}

TEST(ProgressView, HasARowForEachRunningCellAndASummary) {
  EXPECT_THAT(render_progress(sample_progress(), {79, 12}, {}),
              ElementsAre("build@cpu           compile     1m 12s  about 40s left",
                          "test@mi325/shard=2  unit            9s  at least 5s left",
                          "docs@cpu            html         1h 6m  longer than usual",
                          "lint@cpu            preparing       0s",
                          "[3/10] 1h 6m: 1 failed, 2 passed, 4 running, 3 waiting"));
}

TEST(ProgressView, KeepsWhatMattersMostInASmallRoom) {
  EXPECT_THAT(render_progress(sample_progress(), {30, 4}, {}),
              ElementsAre("build@cpu     compile   1m 12s", "test@...rd=2  unit          9s",
                          "and 2 more", "[3/10] 1h 6m: 1 failed, 2 pass"));
}

TEST(ProgressView, SpellsOutControlCharacters) {
  const Progress progress{.running = {{"a\n", "\x1b[2J", Duration(1)}}, .bars = {"b\r"}};
  EXPECT_THAT(render_progress(progress, {79, 12}, {}),
              ElementsAre(R"(a\x0a  \x1b[2J       1s)", R"(b\x0d)", "[0/1] 0s: 1 running"));
}

void expect_to_fit(const Progress& progress, Area room) {
  const Strings rows = render_progress(progress, room, {});
  EXPECT_EQ(rows.size(), room.rows);
  for (const std::string& row : rows) {
    EXPECT_LE(display_width(row), room.columns) << row;
    EXPECT_EQ(valid_utf8(row), row);
  }
}

TEST(ProgressView, FitsEveryRoomWithWideCharactersAnd200Cells) {
  Progress progress = sample_progress();
  progress.running.resize(200, {"行列の積@cpu/型=半精度", "試験 e\u0301 🚀 する", Duration(1)});
  progress.bars.assign(3, "[==   ] 1/9 MiB of 模型");
  for (std::size_t columns = 0; columns < 70; ++columns) {
    for (const std::size_t rows : {0U, 1U, 2U, 3U, 9U}) {
      expect_to_fit(progress, {columns, rows});
    }
  }
}

/// Seconds left, and whether it is overdue.
std::optional<std::pair<double, bool>> left_at(Strings stages, bool is_in_stage, double elapsed) {
  const results::Timing earlier{{{"make", Duration(2), Duration(10)},
                                 {"test", Duration(12), Duration(20)},
                                 {"make", Duration(35), Duration(5)}},
                                Duration(40)};
  const auto left = time_left(earlier, {std::move(stages), is_in_stage, Duration(elapsed)});
  return left ? std::optional(std::pair(left->time.count(), left->is_overdue)) : std::nullopt;
}

TEST(TimeLeft, IsWhatTheEarlierAttemptStillNeeded) {
  EXPECT_EQ(left_at({}, false, 1), std::pair(39.0, false));
  EXPECT_EQ(left_at({"make", "test"}, true, 5), std::pair(23.0, false));
  EXPECT_EQ(left_at({"make", "test"}, false, 1), std::pair(7.0, false));
  EXPECT_EQ(left_at({"make", "test", "make"}, true, 1), std::pair(4.0, false));
}

TEST(TimeLeft, StopsCountingInAStageThatOverruns) {
  EXPECT_EQ(left_at({"make"}, true, 500), std::pair(28.0, true));
  EXPECT_EQ(left_at({"make", "test", "make"}, true, 500), std::pair(0.0, true));
}

TEST(TimeLeft, IsUnknownInANewStage) {
  EXPECT_EQ(left_at({"make", "lint"}, true, 1), std::nullopt);
}

bool can_interrupt_after(const Strings& pieces) {
  LastLine line;
  for (const std::string& piece : pieces) {
    line.add(piece);
  }
  return line.can_be_interrupted(10);
}

TEST(LastLine, CannotBeInterruptedWithinACharacterOrAnEscapeSequence) {
  EXPECT_FALSE(can_interrupt_after({"a\xE8\xA1"}));
  EXPECT_TRUE(can_interrupt_after({"a\xE8\xA1", "\x8C"}));
  EXPECT_FALSE(can_interrupt_after({"a\x1b[3"}));
  EXPECT_TRUE(can_interrupt_after({"a\x1b[3", "1m"}));
  EXPECT_FALSE(can_interrupt_after({"\x1b]8;;url"}));
  EXPECT_TRUE(can_interrupt_after({"\x1b]8;;url", "\x1b\\"}));
}

TEST(LastLine, CannotBeInterruptedWhenItFillsARow) {
  EXPECT_FALSE(can_interrupt_after({"x\n01234", "\x1b[1m56789\x1b(B\x1b[m"}));
  EXPECT_FALSE(can_interrupt_after({"\t行"}));
  EXPECT_FALSE(can_interrupt_after({"012345678行01234567"}));
  EXPECT_TRUE(can_interrupt_after({"01234567890"}));
  EXPECT_TRUE(can_interrupt_after({"0123456789", "\r"}));
  EXPECT_TRUE(can_interrupt_after({std::string(100'000, '.'), "\n."}));
}

}  // namespace
}  // namespace ci_driver::console
