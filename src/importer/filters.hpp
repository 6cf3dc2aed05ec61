#pragma once

#include "nodes.hpp"

// GitHub's filters of paths, branches and tags.
namespace ci_driver::importer {

/// The list under `key` in an event's filters, with `KEY-ignore` turned into `!` patterns. Nothing
/// if the event has neither.
[[nodiscard]] std::optional<Strings> filter_of(const Node& event, const std::string& key);

/// A matrix's patterns for the paths that `filter` matches. Where that cannot be said, they match
/// more, and `notes` says so. `files` are the repository's.
[[nodiscard]] Strings path_patterns(const Strings& filter, const Strings& files, Strings& notes);

/// The condition that the branch or tag `name` passes `filter`.
[[nodiscard]] Term passes_filter(const Term& name, const Strings& filter);

}  // namespace ci_driver::importer
