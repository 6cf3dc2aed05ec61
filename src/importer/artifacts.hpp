#pragma once

#include "draft.hpp"

// Files that one job uploads and another downloads.
namespace ci_driver::importer {

/// A download that `outputs` and `needs` can replace.
struct Link {
  std::string giver;
  std::size_t upload;  ///< Among the giver's steps.
  std::string need;
};

/// Replaces each download that can be a link by a step that copies the files to where it put them,
/// or by nothing if they arrive there.
[[nodiscard]] std::vector<Link> link_downloads(const Outline& outline, Steps& steps,
                                               const Draft& draft);

/// Notes in the draft which artifacts the job's actions still download.
void note_downloads(const Job& job, const Steps& steps, Draft& draft);

/// Returns the job's `outputs`, and takes the uploads that no action downloads out of `steps`.
[[nodiscard]] Strings take_uploads(const Outline& outline, Steps& steps, const Draft& draft,
                                   Strings& notes);

/// All workflows now share one run, in which an artifact's name may be used only once. So a name
/// that an earlier workflow has too gets the workflow's name added.
void rename_clashing_artifacts(Jobs& jobs, std::map<std::string, Outline>& outlines);

}  // namespace ci_driver::importer
