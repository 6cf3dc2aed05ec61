// A model of a project that says, independently of the planner, what each cell can see.

#include "ci_driver/plan/fingerprint.hpp"

#include <map>
#include <set>

#include "ci_driver/core/differences.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/planner.hpp"
#include "ci_driver/plan/tree_digest.hpp"
#include "generators.hpp"

namespace ci_driver::plan {
namespace {

struct Job {
  std::string areas = one_of({"", "a", "b", "a, b"});
  std::string script = one_of({"make", "cat docs/data", "echo ${{ platform.vars.v }}"});
  std::string variable = one_of({"1", "2"});
  std::string need;
  std::string last_stage = one_of({"", "run: make", "{name: check, run: make, retries: 1}"});
};

struct World {
  StringMap files;
  std::vector<Job> jobs;
  std::string area_b = "b";
  std::string top_variable = "1";
  std::string gpu = "gfx942";
  std::string platform_variable = "1";
  std::string flag = "-O1";
  std::string wheels = "first";
  std::string label = "x";

  [[nodiscard]] std::string matrix() const {
    std::string text = fmt::format(R"(
version: 1
env: {{TOP: {}}}
platforms: {{p: {{runs-on: {}, gpu: {}, vars: {{v: {}}}}}}}
ignore: docs
areas: {{a: a, b: {}}}
caches: {{llvm: {{path: out, key: docs/pin, stages: [run: cmake {}]}}}}
wheels: {{iree: {{github: {{workflow: w.yml, artifact: a}}}}}}
jobs:
)",
                                   top_variable, label, gpu, platform_variable, area_b, flag);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Job& job = jobs[i];
      text += fmt::format("  j{}: {{{} needs: [{}], env: {{OWN: {}}}, stages: [run: '{}', {}]}}\n",
                          i, job.areas.empty() ? "" : "areas: [" + job.areas + "],", job.need,
                          job.variable, job.script, job.last_stage);
    }
    return text;
  }

  [[nodiscard]] bool is_in_areas(const Job& job, const std::string& path) const {
    return (has(job.areas, 'a') && path.starts_with("a/")) ||
           (has(job.areas, 'b') && path.starts_with(area_b + "/"));
  }

  [[nodiscard]] bool reads(const Job& job, const std::string& path) const {
    const bool is_claimed =
        std::ranges::any_of(jobs, [&](const Job& other) { return is_in_areas(other, path); });
    return contains(job.script, path) ||
           (!path.starts_with("docs/") &&
            (job.areas.empty() || is_in_areas(job, path) || !is_claimed));
  }

  [[nodiscard]] std::string seen_by(const Job& job) const {
    std::string seen = join({top_variable, gpu, label, job.variable, job.last_stage,
                             replace_all(job.script, "${{ platform.vars.v }}", platform_variable)},
                            " ");
    for (const auto& [path, content] : files) {
      seen += reads(job, path) ? fmt::format(" {}={}", path, content) : "";
    }
    if (job.need.starts_with('j')) {
      return seen + " needs " + seen_by(jobs[*parse_unsigned(job.need.substr(1))]);
    }
    const StringMap supplies{{"llvm", flag + value_or(files, "docs/pin")}, {"iree", wheels}};
    return seen + " needs " + value_or(supplies, job.need);
  }

  void give_some_need(std::size_t job) {
    jobs[job].need =
        one_of({"", "llvm", "iree", job == 0 ? "" : fmt::format("j{}", some_number(0, job - 1))});
  }

  void edit() {
    const std::string path = one_of({"a/x", "a/y", "b/x", "c/x", "top", "docs/data", "docs/pin"});
    const std::size_t job = some_number(0, jobs.size() - 1);
    const std::vector<std::function<void()>> edits{
        [&] { files[path] = one_of({"1", "2"}); },
        [&] { files[path] = one_of({"1", "3"}); },
        [&] { files.erase(path); },
        [&] { jobs[job] = {.need = jobs[job].need}; },
        [&] { give_some_need(job); },
        [&] { area_b = one_of({"b", "c"}); },
        [&] { (some_number(0, 1) == 0 ? top_variable : platform_variable) = one_of({"1", "2"}); },
        [&] { label = one_of({"x", "y"}); },
        [&] { gpu = one_of({"gfx942", "gfx950"}); },
        [&] { (some_number(0, 1) == 0 ? flag : wheels) = one_of({"-O1", "-O2"}); }};
    edits[some_number(0, edits.size() - 1)]();
  }

  [[nodiscard]] const matrix::Matrix& loaded() const {
    // Loading is most of this test's time, and half of the edits leave the matrix alone.
    static std::pair<std::string, matrix::Matrix> last;
    if (Diagnostics diagnostics; last.first != matrix()) {
      last = {matrix(), matrix::load("test", matrix(), diagnostics).value()};
    }
    return last.second;
  }

  [[nodiscard]] Strings hash_files(InputSets& input_sets, std::vector<Listing>* listings) const {
    TreeDigest digest(input_sets, loaded().cells.size(), listings);
    for (const auto& [path, content] : files) {
      digest.add({path, 0100644, content});
    }
    return digest.finish();
  }

  [[nodiscard]] Plan plan() const {
    InputSets input_sets(loaded(), Tier::presubmit, std::nullopt);
    const Strings digests = hash_files(input_sets, nullptr);
    return make_plan(loaded(), {.digests = digests, .resolved_wheels = {{"iree", wheels}}},
                     input_sets);
  }

  /// The last job's fingerprint with its parts, whose listings it adds to `blobs`.
  [[nodiscard]] Fingerprint list_last_job(Blobs& blobs) const {
    InputSets input_sets(loaded(), Tier::presubmit, std::nullopt);
    TreeListings tree;
    const Strings digests = hash_files(input_sets, &tree.groups);
    FingerprintLister lister(loaded(), {}, input_sets, digests, {{"iree", wheels}}, tree);
    const Fingerprint fingerprint = lister.of(last_cell());
    blobs.merge(lister.blobs());
    return fingerprint;
  }

  [[nodiscard]] std::size_t last_cell() const {
    return static_cast<std::size_t>(loaded().find_cell(fmt::format("j{}@p", jobs.size() - 1)) -
                                    loaded().cells.data());
  }

  /// The files that the last job reads, with their content.
  [[nodiscard]] StringMap read_by_last_job() const {
    StringMap read = files;
    std::erase_if(read, [&](const auto& file) { return !reads(jobs.back(), file.first); });
    return read;
  }
};

World some_world() {
  World world;
  world.jobs.resize(some_number(1, 3));
  for (std::size_t job = 0; job < world.jobs.size(); ++job) {
    world.give_some_need(job);
  }
  return world;
}

std::set<std::string> paths_that_differ(const StringMap& before, const StringMap& after) {
  std::vector<StringMap::value_type> files;
  std::ranges::set_symmetric_difference(before, after, std::back_inserter(files));
  std::set<std::string> paths;
  for (const auto& [path, content] : files) {
    paths.insert(path);
  }
  return paths;
}

std::set<std::string> named_in(const Differences& differences, PartKind part) {
  std::set<std::string> names;
  for (const Difference& difference : differences) {
    if (difference.part == part) {
      names.insert(difference.what);
    }
  }
  return names;
}

RC_GTEST_PROP(Fingerprints, ThatDifferHavePartsThatSayHow, ()) {
  World world = some_world();
  world.files = {{"a/x", "1"}, {"b/x", "1"}, {"c/x", "1"}, {"docs/data", "1"}};
  Blobs blobs;
  const Fingerprint before = world.list_last_job(blobs);
  const StringMap read_before = world.read_by_last_job();
  for (std::size_t edits = some_number(1, 3); edits > 0; --edits) {
    world.edit();
  }
  const Fingerprint after = world.list_last_job(blobs);
  RC_ASSERT(after.digest == world.plan().cells[world.last_cell()].fingerprint.value());

  ListingReader reader(blobs);
  const Differences found = find_differences(before, after, reader, {}).value();
  RC_ASSERT(found.empty() == (before.digest == after.digest));
  RC_ASSERT(!named_in(found, PartKind::definition).contains("version"));
  RC_ASSERT(named_in(found, PartKind::reads) ==
            paths_that_differ(read_before, world.read_by_last_job()));

  const std::size_t count = count_differences(found);
  RC_ASSERT(!find_differences(before, after, reader, {}, count));
  RC_ASSERT(find_differences(before, after, reader, {}, count + 1).has_value());
}

RC_GTEST_PROP(Fingerprints, NeverRepeatOverAHistoryUnlessAllThatTheCellSeesDoes, ()) {
  World world = some_world();
  StringMap seen_under;
  for (int commit = 0; commit < 6; ++commit) {
    world.edit();
    const Plan plan = world.plan();
    for (std::size_t job = 0; job < world.jobs.size(); ++job) {
      const std::string seen = world.seen_by(world.jobs[job]);
      RC_ASSERT(seen_under.try_emplace(*plan.find(fmt::format("j{}@p", job))->fingerprint, seen)
                    .first->second == seen);
    }
  }
  const std::string before = to_json(world.plan());
  world.files["docs/page"] = "new";
  RC_ASSERT(to_json(world.plan()) == before);
}

}  // namespace

}  // namespace ci_driver::plan
