#include "ci_driver/matrix/matrix.hpp"

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::matrix {
namespace {

template <typename T>
References<T> targets_in(const std::vector<T>& all, const Cell& cell, Dependency::Kind kind) {
  References<T> targets;
  for (const Dependency& dependency : cell.dependencies) {
    if (dependency.kind == kind) {
      targets.emplace_back(all[dependency.target]);
    }
  }
  return targets;
}

}  // namespace

const Cell* Matrix::find_cell(std::string_view cell_id) const {
  const auto found = std::ranges::find(cells, cell_id, &Cell::id);
  return found == cells.end() ? nullptr : &*found;
}

bool Matrix::is_due(const Job& job, Tier tier) const {
  const bool is_other_schedule = tier == Tier::nightly && !job.schedules.empty() && trigger &&
                                 trigger->schedule && !has(job.schedules, *trigger->schedule);
  return has(job.when, tier) && !is_other_schedule;
}

References<Wheels> Matrix::wheels_of(const Cell& cell) const {
  return targets_in(wheels, cell, Dependency::Kind::wheels);
}

References<Asset> Matrix::assets_of(const Cell& cell) const {
  return targets_in(assets, cell, Dependency::Kind::asset);
}

OpenedPaths Matrix::learnt_by(const Cell& cell) const {
  OpenedPaths all;
  for (auto entry = learnt.lower_bound(cell.job->name);
       entry != learnt.end() && entry->first.starts_with(cell.job->name); ++entry) {
    const CellId other = CellId::parse(entry->first);
    if (cell.job->is_cache() ? other.job() == cell.job->name
                             : other.unsharded() == cell.cell_id().unsharded()) {
      all.add(entry->second);
    }
  }
  return all;
}

const Cell* Matrix::first_user_of(const Wheels& set) const {
  const auto found = std::ranges::find_if(cells, [&](const Cell& cell) {
    return std::ranges::any_of(wheels_of(cell),
                               [&](const Wheels& used) { return used.name == set.name; });
  });
  return found == cells.end() ? nullptr : &*found;
}

Env env_of(const Matrix& matrix, const Job& job) {
  Env env;
  if (!job.is_cache()) {
    env = matrix.env;
    env.insert(env.end(), job.platform->env.begin(), job.platform->env.end());
  }
  env.insert(env.end(), job.env.begin(), job.env.end());
  return env;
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
    if (cell.job->is_cache()) {
      add_unique(names, cell.job->name);
    }
  }
  return names;
}

}  // namespace ci_driver::matrix
