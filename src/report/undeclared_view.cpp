#include "undeclared_view.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include "ci_driver/base/unicode.hpp"
#include "markdown.hpp"

namespace ci_driver::report {
namespace {

constexpr std::size_t k_longest_path = 1000;
constexpr std::size_t k_most_on_page = 2000;

/// Puts paths and advice in words, for one kind of view.
struct Wording {
  /// Shows untrusted text literally.
  std::string (*literal)(std::string_view text);
  std::size_t most;  ///< Of the items in a list.

  /// "a, b and 2 more". It does not go through the rest.
  [[nodiscard]] std::string some(const auto& texts, const auto& show) const {
    Strings shown;
    for (auto text = texts.begin(); text != texts.end() && shown.size() < most; ++text) {
      shown.push_back(show(*text));
    }
    const std::size_t more = texts.size() - shown.size();
    return join(shown, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
  }

  [[nodiscard]] std::string names(const auto& texts) const { return some(texts, literal); }

  [[nodiscard]] std::string patterns(const Strings& all) const {
    return some(all, [&](const std::string& pattern) { return literal(as_yaml(pattern)); });
  }

  /// The sentence has just named the group's files, so they may be called "it" or "them".
  [[nodiscard]] std::string edit(const MatrixEdit& change, const Undeclared& group) const {
    const OpenedPaths::Paths& named = group.opened.files;
    const auto is_as_named = [](const std::string& pattern, const std::string& file) {
      return as_yaml(pattern) == file;
    };
    const std::string_view pronoun = named.size() == 1 ? "it" : "them";
    const std::string what =
        named.size() <= most && std::ranges::equal(change.patterns, named, is_as_named)
            ? std::string(pronoun)
            : patterns(change.patterns);
    const std::string_view to = change.is_in_last_place ? "to the end of" : "to";
    switch (change.kind) {
      case MatrixEdit::Kind::ignore:
        return fmt::format(
            "take {} out of `ignore` by ending that list with {}",
            named.size() == 1 || group.advice.edits.size() == 1 ? pronoun : "the ignored ones",
            what);
      case MatrixEdit::Kind::job_area: return "give the job area " + literal(change.area);
      case MatrixEdit::Kind::key:
        return fmt::format("add {} {} its `key`, which builds it once more", what, to);
      case MatrixEdit::Kind::env: return fmt::format("name {} in a variable of its `env`", what);
      case MatrixEdit::Kind::area: break;
    }
    if (change.is_area_new) {
      return fmt::format("put {} in a new area {}", what, literal(change.area));
    }
    return fmt::format("add {} {} {}", what, to,
                       change.area.empty() ? "an area of the job" : "area " + literal(change.area));
  }

  /// "add it to area `python`"
  [[nodiscard]] std::string advice(const Undeclared& group) const {
    Strings edits;
    for (const MatrixEdit& change : group.advice.edits) {
      edits.push_back(edit(change, group));
    }
    return edits.empty() ? "name " + patterns(group.advice.not_inputs) + " among the job's inputs"
                         : join(edits, ", and ");
  }

  /// "`test@cpu` opens"
  [[nodiscard]] std::string subject(const Undeclared& group, std::string_view verb) const {
    return fmt::format("{} {}{}", names(group.cells), verb, group.cells.size() == 1 ? "s" : "");
  }
};

std::string as_plain(std::string_view text) {
  return abbreviate(printable(text), k_longest_path);
}

std::string as_code(std::string_view text) {
  return code(text);
}

/// "outside its areas"
std::string describe_why(const Undeclared& group) {
  const auto takes = [&](MatrixEdit::Kind kind) {
    return std::ranges::count(group.advice.edits, kind, &MatrixEdit::kind) > 0;
  };
  if (takes(MatrixEdit::Kind::ignore) && group.advice.edits.size() == 1) {
    return "which `ignore` hides";
  }
  if (takes(MatrixEdit::Kind::env) && group.advice.edits.size() == 1) {
    return "which no area or key can cover";
  }
  return fmt::format("outside {} {}", group.cells.size() == 1 ? "its" : "their",
                     takes(MatrixEdit::Kind::key) ? "key" : "areas");
}

/// "`test@cpu` opens `env.sh`, outside its areas: add it to area `python`."
std::string describe_files(const Undeclared& group, const Wording& wording) {
  return fmt::format("{} {}, {}: {}.", wording.subject(group, "open"),
                     wording.names(group.opened.files), describe_why(group), wording.advice(group));
}

std::string describe_folders(const Undeclared& group, const Wording& wording) {
  return fmt::format("{} {}, so a name that is added or removed there counts as a change.",
                     wording.subject(group, "list"), wording.names(group.opened.folders));
}

/// "`test@cpu` was not observed"
std::string describe_cells(const Strings& cells, const Wording& wording) {
  return fmt::format("{} {} not observed", wording.names(cells),
                     cells.size() == 1 ? "was" : "were");
}

bool has_files(const Undeclared& group) {
  return !group.opened.files.empty();
}

/// One line for all cells. It tells of the first job in full, and only counts the rest.
std::string files_in_a_line(const std::vector<Undeclared>& groups) {
  const auto first = std::ranges::find_if(groups, has_files);
  if (first == groups.end()) {
    return "";
  }
  std::set<std::string_view> files;
  for (const Undeclared& group : groups) {
    files.insert(group.opened.files.begin(), group.opened.files.end());
  }
  const Wording wording{as_code, 2};
  std::string line = describe_files(*first, wording);
  // `check` asks no remote, so it knows only what runs on the reader's machine have seen.
  if (files.size() > std::min(first->opened.files.size(), wording.most)) {
    line += fmt::format(" After a local run, `ci-driver check` lists all {}.", files.size());
  } else if (std::ranges::count_if(groups, has_files) > 1) {
    line += " After a local run, `ci-driver check` lists the other cells.";
  }
  return line;
}

std::string gaps_in_a_line(const std::vector<NotObserved>& gaps) {
  if (gaps.empty()) {
    return "";
  }
  Strings cells;
  for (const NotObserved& gap : gaps) {
    std::ranges::copy(gap.cells, std::back_inserter(cells));
  }
  return fmt::format("{}: {}{}.", describe_cells(cells, {as_code, 2}), prose(gaps.front().reason),
                     gaps.size() > 1 ? ", among other reasons" : "");
}

Json lines_as_listing(const Strings& lines, std::size_t most) {
  return listing(lines.size(), most, [&](std::size_t i) { return Json(lines[i]); });
}

std::string render_paths(const OpenedPaths::Paths& paths, std::size_t most) {
  std::string text;
  std::size_t shown = 0;
  for (auto path = paths.begin(); path != paths.end() && shown < most; ++path, ++shown) {
    text += "    " + as_plain(*path) + "\n";
  }
  return text + (paths.size() > most ? fmt::format("    and {} more\n", paths.size() - most) : "");
}

std::string render_undeclared(const Undeclared& group, std::size_t most) {
  const Wording wording{as_plain, most};
  const auto& [files, folders] = group.opened;
  std::string text;
  if (!files.empty()) {
    text += fmt::format("  {} {}, {}:\n{}    to declare: {}\n", wording.subject(group, "open"),
                        count_of(files.size(), "file"), describe_why(group),
                        render_paths(files, most), wording.advice(group));
  }
  if (!folders.empty()) {
    text += fmt::format("  {} {}, where a name that is added or removed counts as a change:\n{}",
                        wording.subject(group, "list"), count_of(folders.size(), "folder"),
                        render_paths(folders, most));
  }
  return text;
}

Json first_paths(const OpenedPaths::Paths& paths) {
  Strings first;
  std::copy_n(paths.begin(), std::min(paths.size(), k_most_on_page), std::back_inserter(first));
  return {{"count", paths.size()}, {"items", first}};
}

}  // namespace

Json observed_values(const ObservedFindings& findings, Audience audience, std::size_t most) {
  if (audience == Audience::comment) {
    return {{"undeclared_line", files_in_a_line(findings.undeclared)},
            {"not_observed_line", gaps_in_a_line(findings.not_observed)}};
  }
  const Wording wording{as_code, std::clamp<std::size_t>(most, 1, 8)};
  Strings files;
  Strings folders;
  Strings gaps;
  for (const Undeclared& group : findings.undeclared) {
    if (has_files(group)) {
      files.push_back(describe_files(group, wording));
    }
    if (!group.opened.folders.empty()) {
      folders.push_back(describe_folders(group, wording));
    }
  }
  for (const auto& [cells, reason] : findings.not_observed) {
    gaps.push_back(fmt::format("{}: {}.", describe_cells(cells, wording), prose(reason)));
  }
  return {{"undeclared", lines_as_listing(files, most)},
          {"listed", lines_as_listing(folders, most)},
          {"not_observed", lines_as_listing(gaps, most)}};
}

std::string render_observed(const ObservedFindings& findings, const Painter& paint,
                            std::size_t most) {
  const std::vector<Undeclared>& groups = findings.undeclared;
  std::string text;
  if (!groups.empty()) {
    text += fmt::format("\n{} the matrix does not declare these, but they count as inputs\n",
                        paint(Tone::notice, "Undeclared inputs:"));
  }
  for (std::size_t i = 0; i < std::min(groups.size(), most); ++i) {
    text += render_undeclared(groups[i], most);
  }
  if (groups.size() > most) {
    text += fmt::format("  and {} more; `ci-driver check` lists them all\n", groups.size() - most);
  }
  if (std::ranges::any_of(groups, has_files)) {
    text += "  A file that cannot change a job's outcome goes under its `not-inputs` instead.\n";
  } else if (!groups.empty()) {
    text += "  A folder that cannot change a job's outcome goes under its `not-inputs`.\n";
  }
  text += findings.not_observed.empty() ? "" : "\n";
  for (const auto& [cells, reason] : findings.not_observed) {
    text += fmt::format("{}: {}.\n", paint(Tone::notice, describe_cells(cells, {as_plain, most})),
                        as_plain(reason));
  }
  return text;
}

Json json_of(const std::vector<Undeclared>& groups) {
  const Wording wording{as_plain, std::numeric_limits<std::size_t>::max()};
  Json list = Json::array();
  for (const Undeclared& group : groups) {
    Json edits = Json::array();
    for (const MatrixEdit& edit : group.advice.edits) {
      edits.push_back({{"kind", k_matrix_edits(edit.kind)},
                       {"area", edit.area.empty() ? Json() : Json(edit.area)},
                       {"patterns", edit.patterns}});
    }
    list.push_back({{"cells", group.cells},
                    {"undeclared", group.opened.files},
                    {"listed", group.opened.folders},
                    {"advice", has_files(group) ? Json(wording.advice(group)) : Json()},
                    {"edits", std::move(edits)},
                    {"not_inputs", group.advice.not_inputs}});
  }
  return list;
}

Json page_data_of(const std::vector<Undeclared>& groups) {
  const Wording wording{as_plain, 50};
  Json list = Json::array();
  for (const Undeclared& group : groups) {
    list.push_back({{"cells", group.cells},
                    {"files", first_paths(group.opened.files)},
                    {"folders", first_paths(group.opened.folders)},
                    {"why", describe_why(group)},
                    {"advice", has_files(group) ? wording.advice(group) : ""}});
  }
  return list;
}

}  // namespace ci_driver::report
