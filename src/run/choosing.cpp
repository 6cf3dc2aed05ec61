#include "choosing.hpp"

#include <deque>
#include <unordered_map>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::run {
namespace {

using results::KnownStage;
using results::KnownTest;

/// A step that the selection's stages include.
struct Place {
  const Candidate* candidate;
  std::size_t position;

  [[nodiscard]] const StepOutline& step() const { return candidate->steps[position]; }
  [[nodiscard]] const KnownStage* known() const {
    return candidate->last_run ? candidate->last_run->find(step().id) : nullptr;
  }
  /// Whether all its tests and items are known, as of its last run.
  [[nodiscard]] bool is_complete() const {
    const bool has_only_items = step().runner == TestRunner::none;
    return has_only_items ? step().has_fixed_items : known() && known()->is_complete;
  }
};

std::vector<Place> places_in(const std::vector<Candidate>& candidates, const Selection& selection) {
  std::vector<Place> places;
  Strings all_names;
  Strings unmatched = selection.stages;
  for (const Candidate& candidate : candidates) {
    for (std::size_t i = 0; i < candidate.steps.size(); ++i) {
      const StepOutline& step = candidate.steps[i];
      if (!step.applies) {
        continue;
      }
      add_unique(all_names, join(step.names, " / "));
      std::erase_if(unmatched, [&](const std::string& wanted) {
        return Selection{.stages = {wanted}}.includes_step(step.names);
      });
      if (selection.includes_step(step.names)) {
        places.push_back({&candidate, i});
      }
    }
  }
  if (!unmatched.empty()) {
    throw UserError("no stage '{}' applies to these cells; {}", unmatched.front(),
                    suggest(unmatched.front(), all_names));
  }
  return places;
}

StageChoice& choice_at(const Place& place, Choices& choices) {
  CellChoice& cell = choices.cells[place.candidate->cell];
  cell.goal = std::max(cell.goal, place.position);
  return cell.stages[place.position];
}

void choose_known(const Place& place, const KnownTest& test, Choices& choices) {
  StageChoice& choice = choice_at(place, choices);
  if (test.is_item) {
    choice.items.insert(test.item);
  } else if (place.step().runner == TestRunner::plugin && contains(test.own_name, "***")) {
    choice.patterns.push_back(test.own_name);  // The mask of a secret matches what it hides.
  } else {
    choice.tests[test.item].insert(test.own_name);
  }
  choices.certain.insert(place.candidate->cell);
}

/// A stage without tests that `--stage` names runs whole beside the chosen tests, as a build does.
void add_named_builds(const std::vector<Place>& places, const Selection& selection,
                      Choices& choices) {
  for (const Place& place : places) {
    if (!selection.stages.empty() && !place.step().has_tests() &&
        choices.cells.contains(place.candidate->cell)) {
      choice_at(place, choices).is_whole = true;
    }
  }
}

class TestFinder {
public:
  TestFinder(const std::vector<Candidate>& candidates, const Selection& selection)
      : m_places(places_in(candidates, selection)), m_names_cells(!selection.cells.empty()) {
    for (const Place& place : m_places) {
      learn_tests_of(place);
    }
  }

  void seek(const std::string& pattern) {
    SoughtTest sought{pattern};
    if (!choose_by_name(sought)) {
      if (choose_by_stage_name(pattern)) {
        return;
      }
      sought.text = results::with_cut_as_wildcard(pattern);
      choose_by_pattern(sought);
    }
    m_choices.sought.push_back(std::move(sought));
  }

  Choices finish(const Selection& selection) && {
    add_named_builds(m_places, selection, m_choices);
    deal_among_shards();
    return std::move(m_choices);
  }

private:
  struct Known {
    const Place* place;
    const KnownTest* test;
  };

  void learn_tests_of(const Place& place) {
    for (const std::string& label : place.step().items) {
      learn(place, m_items.emplace_back(KnownTest{label, label, label, true}));
    }
    if (const KnownStage* stage = place.known()) {
      for (const KnownTest& test : stage->tests) {
        learn(place, test);
      }
    }
  }

  void learn(const Place& place, const KnownTest& test) {
    m_known.push_back({&place, &test});
    m_by_name.emplace(test.name, m_known.back());
    if (test.own_name != test.name) {
      m_by_name.emplace(test.own_name, m_known.back());
    }
  }

  void choose(const Known& known, SoughtTest& sought) {
    choose_known(*known.place, *known.test, m_choices);
    sought.own_names.push_back(known.test->own_name);
  }

  [[nodiscard]] std::string name_meant_by(const std::string& text) const {
    if (m_by_name.contains(text)) {
      return text;
    }
    // Reports spell out control characters.
    for (std::size_t i = 0; contains(text, "\\x") && i < m_known.size(); ++i) {
      if (printable(m_known[i].test->name) == text) {
        return m_known[i].test->name;
      }
    }
    return results::as_reported(text);
  }

  /// A test's whole name chooses that test alone, even if the name has a wildcard in it.
  bool choose_by_name(SoughtTest& sought) {
    const std::string name = name_meant_by(sought.text);
    std::set<CellId> jobs;
    for (auto [entry, end] = m_by_name.equal_range(name); entry != end; ++entry) {
      choose(entry->second, sought);
      jobs.insert(entry->second.place->candidate->id.unsharded());
    }
    if (jobs.empty()) {
      return false;
    }
    // A named cell whose tests are not all known may have one of this name too.
    for (const Place& place : m_places) {
      if (m_names_cells && !place.is_complete() &&
          !jobs.contains(place.candidate->id.unsharded())) {
        search(place, sought);
      }
    }
    return true;
  }

  /// A stage that has no tests is chosen by its own name, which is what reports show for it.
  bool choose_by_stage_name(const std::string& name) {
    bool is_found = false;
    for (const Place& place : m_places) {
      if (place.step().id == name && !place.step().has_tests()) {
        choice_at(place, m_choices).is_whole = true;
        m_choices.certain.insert(place.candidate->cell);
        is_found = true;
      }
    }
    return is_found;
  }

  void choose_by_pattern(SoughtTest& sought) {
    std::set<const Place*> with_matches;
    if (results::has_test_wildcard(sought.text)) {
      const std::string reported = results::as_reported(sought.text);
      for (const Known& known : m_known) {
        if (results::matches_test(sought.text, known.test->name) ||
            results::matches_test(reported, known.test->own_name)) {
          with_matches.insert(known.place);
          choose(known, sought);
        }
      }
    }
    // New tests may match too. A plug-in or a list of files can tell; a script of the user's
    // cannot.
    const std::set<const Candidate*> cells = cells_to_search(with_matches);
    for (const Place& place : m_places) {
      const bool may_have_more =
          with_matches.empty() || !place.is_complete() || place.step().runner == TestRunner::plugin;
      if (cells.contains(place.candidate) && may_have_more) {
        search(place, sought);
      }
    }
  }

  /// Where the user names no cell, a misspelt test must not set up every cell of the matrix.
  [[nodiscard]] std::set<const Candidate*> cells_to_search(
      const std::set<const Place*>& with_matches) const {
    const bool has_any_run =
        std::ranges::any_of(m_places, [](const Place& place) { return has_tests_run(place); });
    std::set<const Candidate*> cells;
    for (const Place& place : m_places) {
      const bool is_likely = with_matches.empty() ? !has_any_run || has_tests_run(place)
                                                  : with_matches.contains(&place);
      if (m_names_cells || is_likely) {
        cells.insert(place.candidate);
      }
    }
    return cells;
  }

  static bool has_tests_run(const Place& place) {
    return place.candidate->last_run && place.step().has_tests();
  }

  /// Has a stage look for a test that it is not known to have.
  void search(const Place& place, SoughtTest& sought) {
    const StepOutline& step = place.step();
    const bool is_name = !results::has_test_wildcard(sought.text);
    if (step.runner == TestRunner::plugin || (step.has_items && !step.has_fixed_items)) {
      choice_at(place, m_choices).patterns.push_back(sought.text);
    }
    if (step.runner == TestRunner::silent || (step.runner == TestRunner::reporting && is_name)) {
      sought.own_names.push_back(results::without_place(sought.text));
      choice_at(place, m_choices).tests[""].insert(sought.own_names.back());
    } else if (step.runner == TestRunner::reporting && !place.is_complete()) {
      choice_at(place, m_choices).is_whole = true;
      add_unique(m_choices.notes,
                 fmt::format("stage '{}' of {} runs all its tests, to learn their names", step.id,
                             place.candidate->id.text()));
    }
  }

  /// Where several shards of a job search by patterns, each is to run only its share of the
  /// matches.
  void deal_among_shards() {
    std::map<CellId, std::set<std::size_t>> searched;
    for (const Place& place : m_places) {
      if (m_choices.cells.contains(place.candidate->cell)) {
        const auto& stages = m_choices.cells[place.candidate->cell].stages;
        if (stages.contains(place.position) && !stages.at(place.position).patterns.empty()) {
          searched[place.candidate->id.unsharded()].insert(place.candidate->cell);
        }
      }
    }
    for (const auto& [job, shards] : searched) {
      for (const std::size_t shard : shards) {
        m_choices.cells[shard].deals_patterns = shards.size() > 1;
      }
    }
  }

  std::vector<Place> m_places;
  bool m_names_cells;
  std::deque<KnownTest> m_items;  ///< `m_known` points into it, so its elements must not move.
  std::vector<Known> m_known;
  std::unordered_multimap<std::string_view, Known> m_by_name;
  Choices m_choices;
};

void choose_failures_at(const Place& place, Choices& choices) {
  const KnownStage* stage = place.known();
  if (stage && stage->failed_as_whole) {
    choice_at(place, choices).is_whole = true;
    choices.certain.insert(place.candidate->cell);
  } else if (stage) {
    for (const KnownTest* test : stage->failed_tests()) {
      choose_known(place, *test, choices);
      choices.sought.push_back({test->name, {test->own_name}});
    }
  }
}

/// A stage may have failed in another tier, for another change, or under another name.
std::optional<std::string_view> why_not_run_again(const KnownStage& stage,
                                                  const Candidate& candidate,
                                                  const Selection& selection) {
  const auto step = std::ranges::find(candidate.steps, stage.id, &StepOutline::id);
  if (step == candidate.steps.end()) {
    return "the matrix no longer has it";
  }
  if (step->follows_failure) {
    return std::nullopt;
  }
  if (!step->applies) {
    return "its 'if' is false here";
  }
  if (!selection.includes_step(step->names)) {
    return "--stage leaves it out";
  }
  return std::nullopt;
}

void note_lost_failures(const Candidate& candidate, const Selection& selection, Strings& notes) {
  for (const KnownStage& stage : candidate.last_run->stages) {
    const auto why = why_not_run_again(stage, candidate, selection);
    if (why && (stage.failed_as_whole || !stage.failed_tests().empty())) {
      notes.push_back(
          fmt::format("stage '{}' of {} failed, but {}", stage.id, candidate.id.text(), *why));
    }
  }
}

}  // namespace

Choices choose_stages(const std::vector<Candidate>& candidates, const Selection& selection) {
  Choices choices;
  for (const Place& place : places_in(candidates, selection)) {
    choice_at(place, choices).is_whole = true;
  }
  return choices;
}

Choices choose_tests(const std::vector<Candidate>& candidates, const Selection& selection) {
  TestFinder finder(candidates, selection);
  for (const std::string& pattern : selection.tests) {
    finder.seek(pattern);
  }
  return std::move(finder).finish(selection);
}

Choices choose_failures(const std::vector<Candidate>& candidates, const Selection& selection) {
  Choices choices;
  const std::vector<Place> places = places_in(candidates, selection);
  for (const Place& place : places) {
    choose_failures_at(place, choices);
  }
  add_named_builds(places, selection, choices);
  for (const Candidate& candidate : candidates) {
    note_lost_failures(candidate, selection, choices.notes);
    if (candidate.last_run->was_aborted) {
      choices.cells[candidate.cell] = {};
      choices.whole.insert(candidate.cell);
      choices.certain.insert(candidate.cell);
    }
  }
  return choices;
}

Choices choose_visit(const std::vector<Candidate>& candidates, const Selection& selection) {
  const std::vector<Place> places = places_in(candidates, selection);
  const auto first = std::ranges::find_if(places, [&](const Place& place) {
    return !selection.stages.empty() || place.step().runner != TestRunner::none;
  });
  Choices choices;
  for (const Candidate& candidate : candidates) {
    choices.cells[candidate.cell] = {};
  }
  if (!places.empty()) {
    const Place& goal = first == places.end() ? places.back() : *first;
    choices.cells[goal.candidate->cell].goal = goal.position;
  }
  return choices;
}

}  // namespace ci_driver::run
