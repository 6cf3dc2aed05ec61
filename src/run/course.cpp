#include "course.hpp"

namespace ci_driver::run {

std::vector<StepCourse> plan_course(const std::vector<StepOutline>& steps, const CellChoice& choice,
                                    const Checkpoint& checkpoint, const Selection& selection) {
  using Runs = StepCourse::Runs;
  const bool replays_all = selection.is_visit && selection.stages.empty();
  bool is_preparing = false;
  bool is_left_as_it_failed = false;
  std::vector<StepCourse> course;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const StageRecord* record = checkpoint.find(i);
    const bool is_done = record && record->is_done;
    const bool prepares = steps[i].prepares() && i < choice.goal;
    is_left_as_it_failed |= selection.is_visit && prepares && record && !is_done;
    is_preparing |= prepares && !is_done && !is_left_as_it_failed;

    Runs runs = Runs::no;
    if (const auto chosen = choice.stages.find(i); chosen != choice.stages.end()) {
      runs = chosen->second.is_whole ? Runs::whole : Runs::chosen_tests;
    }
    if (prepares && is_preparing) {
      runs = Runs::whole;
    }
    const bool is_earlier = i < choice.goal || (replays_all && !is_preparing);
    course.push_back({runs, record && runs != Runs::whole && is_earlier && steps[i].applies});
  }
  return course;
}

}  // namespace ci_driver::run
