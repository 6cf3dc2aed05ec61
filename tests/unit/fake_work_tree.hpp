#pragma once

#include "ci_driver/run/work_tree.hpp"

namespace ci_driver::run {

/// A workspace outside any repository, which nobody edits.
class FakeWorkTree final : public WorkTree {
public:
  [[nodiscard]] std::optional<inputs::Paths> tracked_files() override { return std::nullopt; }
  void stages_ended(const matrix::Cell& /*cell*/) override {}
  [[nodiscard]] bool is_as_planned(const plan::PlannedCell& cell) override {
    return cell.fingerprint.has_value();
  }
  [[nodiscard]] std::optional<std::string> rewritten_input(const matrix::Cell& /*cell*/,
                                                           double /*since*/) override {
    return std::nullopt;
  }
  [[nodiscard]] Strings maybe_changed_since(double /*since*/) override { return {}; }
  [[nodiscard]] std::optional<std::string> find_input(const matrix::Cell& /*cell*/,
                                                      Strings /*files*/,
                                                      Strings /*added_or_removed*/) override {
    return std::nullopt;
  }
};

}  // namespace ci_driver::run
