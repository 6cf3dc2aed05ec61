#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/importer/importer.hpp"

namespace ci_driver::importer {

std::string render_table(const Import& import, const Painter& paint) {
  Table table({"workflow", "converted", "kept", "left", "the file"});
  const auto add_row = [&](const std::string& title, const Strings& paths,
                           const Table::Field& verdict) {
    std::vector<Table::Field> row{{title}};
    for (const Fate fate : {Fate::stages, Fate::workflow, Fate::left}) {
      const auto count = std::ranges::count_if(import.jobs, [&](const OldJob& job) {
        return job.fate == fate && has(paths, job.workflow);
      });
      row.push_back({count == 0 ? "-" : std::to_string(count)});
    }
    row.push_back(verdict);
    table.add(std::move(row));
  };
  Strings untouched;
  for (const OldFile& file : import.files) {
    const auto is_imported = [&](const OldJob& job) {
      return job.workflow == file.path && job.fate != Fate::left;
    };
    const auto has_error = [&](const Diagnostic& error) {
      return error.span.source->name == file.path;
    };
    if (std::ranges::none_of(import.jobs, is_imported) &&
        std::ranges::none_of(import.refusals.all(), has_error)) {
      untouched.push_back(file.path);
    } else {
      add_row(printable(file.path.substr(k_workflow_folder.size())), {file.path},
              file.can_go ? Table::Field{"can go", Tone::good}
                          : Table::Field{"stays: " + printable(file.why_it_stays), Tone::notice});
    }
  }
  if (untouched.size() == 1) {
    add_row(printable(untouched[0].substr(k_workflow_folder.size())), untouched, {"stays"});
  } else if (!untouched.empty()) {
    add_row(fmt::format("{} other files", untouched.size()), untouched, {"stay"});
  }
  Strings replaced;
  for (const OldJob& job : import.jobs) {
    if (job.fate == Fate::replaced) {
      add_unique(replaced, job.name);
    }
  }
  return table.render(paint) +
         (replaced.empty()
              ? ""
              : fmt::format("The gate or the plan replaces {}.\n", join_some(replaced, 4)));
}

}  // namespace ci_driver::importer
