#include "ci_driver/matrix/matrix.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"

namespace ci_driver::matrix {

std::string Job::id() const {
  return workflow ? name : name + "@" + platform->name;
}

std::string Job::caller() const {
  const std::string word = replace_all(workflow ? name : name + "-" + platform->name, ".", "_");
  const bool is_usable =
      !word.empty() && is_letter(word.front()) && !has(Strings{"plan", "gate"}, lower_ascii(word));
  return is_usable ? word : "job-" + word;
}

std::string Job::cache_staging_path() const {
  return fs::path(k_state_folder) / "handover" / name;
}

std::string Matrix::workflow_file(const std::string& part) const {
  return id + (part.empty() ? "" : "-") + part + ".yml";
}

std::string Matrix::outputs_artifact(const Cell& cell) const {
  return id + "-outputs-" + slug(cell.id);
}

std::string Asset::path() const {
  // Tools go by a file's ending, so the URL's own name is kept.
  const std::string& url = urls.front().value;
  const std::string file = fs::path(url.substr(0, url.find_first_of("?#"))).filename();
  const bool usable = is_word(file, "._+-") && !file.starts_with('.');
  return fs::path(k_state_folder) / "assets" / name / (usable ? file : name);
}

const Cell* Matrix::find_cell(std::string_view cell_id) const {
  const auto found = std::ranges::find(cells, cell_id, &Cell::id);
  return found == cells.end() ? nullptr : &*found;
}

bool paths_overlap(const std::string& a, const std::string& b) {
  return a == b || a.starts_with(b + "/") || b.starts_with(a + "/");
}

bool is_store_address(std::string_view address) {
  if (constexpr std::string_view s3 = "s3://"; address.starts_with(s3)) {
    const std::string_view place = address.substr(s3.size(), address.find('?') - s3.size());
    return is_word(place.substr(0, place.find('/')), ".-_") &&
           std::ranges::all_of(words(address.substr(s3.size() + place.size()), "?&"),
                               [](const std::string& setting) {
                                 return setting.starts_with("region=") ||
                                        setting.starts_with("endpoint=http");
                               });
  }
  // Over plain HTTP, anyone on the way could swap an entry along with its digests.
  const Strings starts{"https://", "http://127.0.0.1:", "http://localhost:", "/"};
  return address == "github" || std::ranges::any_of(starts, [&](const std::string& start) {
           return address.starts_with(start);
         });
}

Strings fetchable_names(const Matrix& matrix) {
  Strings names = names_of(matrix.wheels);
  std::ranges::move(names_of(matrix.assets), std::back_inserter(names));
  for (const Cell& cell : matrix.cells) {
    if (cell.job->cache) {
      add_unique(names, cell.job->name);
    }
  }
  return names;
}

}  // namespace ci_driver::matrix
