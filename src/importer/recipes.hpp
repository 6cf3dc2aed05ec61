#pragma once

#include "draft.hpp"

namespace ci_driver::importer {

/// The recipes of a new matrix: its composite actions, its reusable workflows, and the stages that
/// several of its jobs repeat.
class Recipes {
public:
  Recipes();

  /// The job's `stages`, in which recipes may have taken the place of some.
  [[nodiscard]] Node stages_of(const Job& job, const Conversion& conversion);
  /// Makes a recipe of each run of stages that `jobs` and the recipes repeat, where that is
  /// shorter.
  void share_repeated_stages(Node& jobs);

  [[nodiscard]] const Node& all() const { return m_recipes; }

private:
  /// A stage that calls a recipe of these stages, which is added if it is new.
  [[nodiscard]] Node call_of(const Origin& origin, std::vector<Node> stages);
  [[nodiscard]] std::vector<Node> with_actions_as_recipes(const std::vector<Stage>& stages);

  Node m_recipes;
  UniqueNames m_names;
};

}  // namespace ci_driver::importer
