#include "ci_driver/cutoff/cell_inputs.hpp"

#include <utility>

#include "ci_driver/base/hash.hpp"

namespace ci_driver::cutoff {

void CellInputs::add_outputs(results::Manifest manifest) {
  for (const auto& [path, digest] : manifest.files) {
    if (!manifest.keys.contains(path)) {
      File& file = files[path];
      file.digest += digest;  // It may replace a source, or another need's output.
      file.is_output = true;
    }
  }
  manifest.links.merge(links);
  links = std::move(manifest.links);
  manifest.keys.merge(keys);
  keys = std::move(manifest.keys);
}

std::set<std::string> CellInputs::files_at(const std::string& path) const {
  constexpr std::size_t most_links = 10'000;  // A link below its own target makes ever new paths.
  std::set<std::string> found;
  Strings pending{path};
  std::set<std::string> seen{path};
  const auto add = [&](const std::string& file, const std::string& rest) {
    found.insert(file);
    const auto link = links.find(file);
    if (link != links.end() && seen.size() < most_links &&
        seen.insert(link->second + rest).second) {
      pending.push_back(link->second + rest);
    }
  };
  while (!pending.empty()) {
    const std::string place = std::move(pending.back());
    pending.pop_back();
    for (std::size_t end = 0; end < place.size();) {
      end = std::min(place.find('/', end + 1), place.size());
      if (const std::string start = place.substr(0, end); files.contains(start)) {
        add(start, place.substr(end));
      }
    }
    const std::string folder = place.empty() ? "" : place + "/";
    for (auto file = files.lower_bound(folder);
         file != files.end() && file->first.starts_with(folder); ++file) {
      add(file->first, "");
    }
  }
  return found;
}

std::string CellInputs::digest() const {
  Hasher hash;
  hash.add("definition", definition);
  for (const auto& [cell, digest] : needs) {
    hash.add("needs", cell).add("is", digest);
  }
  for (const auto& [path, file] : files) {
    hash.add("reads", path).add("is", file.digest);
  }
  for (const auto& [path, digest] : learnt) {
    hash.add("learnt", path).add("is", digest);
  }
  return hash.hex();
}

}  // namespace ci_driver::cutoff
