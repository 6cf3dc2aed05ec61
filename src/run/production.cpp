#include "production.hpp"

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/inputs/input_fetcher.hpp"
#include "ci_driver/results/manifest.hpp"
#include "secret_files.hpp"

namespace ci_driver::run {
namespace {

constexpr std::size_t k_largest_keys_file = 256 * k_mebibyte;

/// Reads only from `members`, which hold no secret. A keys file that is missing or too large is
/// left out, so that all of its tests run.
StringMap read_keys_files(const Strings& paths, const fs::path& workspace,
                          const std::vector<archive::Member>& members) {
  StringMap keys;
  for (const std::string& path : paths) {
    std::error_code missing;
    const fs::path file = fs::canonical(workspace / path, missing);
    const std::string name = file.filename();
    const bool is_output = std::ranges::any_of(members, [&](const archive::Member& member) {
      return member.link.empty() && member.source.ends_with(name) &&
             fs::equivalent(member.source, file, missing);
    });
    if (auto bytes = is_output ? try_read_file(file, k_largest_keys_file) : std::nullopt) {
      keys[path] = std::move(*bytes);
    }
  }
  return keys;
}

/// Saves the manifest of `members` beside the result, and returns their digest. That covers the
/// cell's `values` too, if a dependant reads any.
std::string describe_outputs(const matrix::Cell& cell, const CellPaths& paths,
                             const std::vector<archive::Member>& members, const StringMap& values) {
  const Stopwatch clock;
  const inputs::OutputManifest outputs(members);
  Hasher with_values;
  with_values.add("files", outputs.digest());
  for (const auto& [name, value] : values) {
    with_values.add("value", name).add("is", value);
  }
  const results::Manifest manifest{cell.read_values.empty() ? outputs.digest() : with_values.hex(),
                                   outputs.files(), outputs.links(),
                                   read_keys_files(cell.keys_files, paths.workspace, members)};
  save_manifest(manifest, paths.result);
  log::debug("the manifest of {} took {:.3f} s", count_of(manifest.files.size(), "output"),
             clock.elapsed().count());
  return manifest.digest;
}

}  // namespace

Production::Production(const Run& run, const CellRef& cell, const CellPaths& paths,
                       inputs::SharedInputs& shared, std::vector<const inputs::Placement*> needs)
    : m_matrix(run.matrix),
      m_cell(cell),
      m_paths(paths),
      m_shared(shared),
      m_site(site_of_products(paths.workspace, cell.definition, shared)),
      m_placement(m_site, std::move(needs)),
      m_started(nanoseconds(status_of(paths.scratch).st_ctim)) {
  const bool goes_on = run.choice_of(cell.index) && !run.settings.selection.is_fresh;
  m_placement.clear(goes_on ? inputs::Placement::Clearing()
                            : like_a_clean_checkout(m_site, run.settings.context()));
  inputs::Contents(m_site.workspace, m_site.places).set("");
}

inputs::Products Production::products() const {
  Strings of_needs;
  for (const std::size_t need : m_cell.definition.needs()) {
    std::ranges::move(m_matrix.cells[need].products(), std::back_inserter(of_needs));
  }
  return {m_site.workspace, inputs::expand_places(m_site.workspace, m_site.places),
          m_shared.tracked_files(), of_needs, m_started};
}

std::string Production::keep_outputs(const StringMap& values, const Secrets& secrets,
                                     RunObserver& observer) {
  const inputs::Products made = products();
  for (const std::string& output : untouched_outputs(m_cell.definition, made)) {
    observer.notice(
        m_cell,
        fmt::format("no stage wrote to its output {}: a clean checkout may not have it", output));
  }
  std::vector<archive::Member> members = list_members(made);
  refuse_secrets(secrets, members, "the output");
  std::string digest = describe_outputs(m_cell.definition, m_paths, members, values);
  inputs::pack_outputs(std::move(members), m_paths.workspace, m_paths.work,
                       m_paths.result / matrix::k_outputs_file);
  inputs::Contents(m_site.workspace, m_site.places).name_what_was_made(digest);
  return digest;
}

void Production::finish_cache(const Secrets& secrets, const std::string& key) {
  if (!fs::exists(m_site.workspace / m_site.places.front())) {
    throw UserError("its stages passed, but left nothing at {}", m_site.places.front());
  }
  const std::vector<archive::Member> members = list_members(products());
  refuse_secrets(secrets, members, "the cache's file");
  inputs::materialize(m_site.workspace, members);
  inputs::Contents(m_site.workspace, m_site.places).name_what_was_made(key);
}

}  // namespace ci_driver::run
