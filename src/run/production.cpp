#include "production.hpp"

#include "secret_files.hpp"

namespace ci_driver::run {
namespace {

inputs::Site site_of_products(const CellSetup& setup, SharedState& shared) {
  return setup.job.is_cache() ? inputs::site_of_cache(setup.settings.workspace, setup.job)
                              : site_of_outputs(setup.settings, setup.cell, shared.tracked_files());
}

}  // namespace

Production::Production(const CellSetup& setup, SharedState& shared,
                       std::vector<const inputs::Placement*> needs)
    : m_setup(setup),
      m_shared(shared),
      m_site(site_of_products(setup, shared)),
      m_placement(m_site, std::move(needs)),
      m_started(nanoseconds(status_of(setup.scratch).st_ctim)) {
  m_placement.clear(setup.selection.is_partial() ? inputs::Placement::Clearing()
                                                 : like_a_clean_checkout(setup.settings, m_site));
  inputs::Contents(m_site.workspace, m_site.places).become("");
}

inputs::Products Production::products() const {
  Strings of_needs;
  for (const std::size_t need : m_setup.cell.needs()) {
    std::ranges::move(m_setup.run.matrix.cells[need].products(), std::back_inserter(of_needs));
  }
  return {m_site.workspace, inputs::expand_places(m_site.workspace, m_site.places),
          m_shared.tracked_files(), of_needs, m_started};
}

std::vector<archive::Member> Production::members(const inputs::Products& products,
                                                 std::string_view what) const {
  std::vector<archive::Member> members = list_members(products);
  refuse_secrets(m_setup.secrets, members, what);
  return members;
}

std::string Production::keep_outputs(RunObserver& observer) {
  const inputs::Products made = products();
  for (const std::string& output : untouched_outputs(m_setup.cell, made)) {
    observer.notice(
        m_setup.ref,
        fmt::format("no stage wrote to its output {}: a clean checkout may not have it", output));
  }
  std::vector<archive::Member> packed = members(made, "the output");
  std::string digest = inputs::OutputManifest(packed).digest();
  pack_outputs(m_setup, std::move(packed));
  inputs::Contents(m_site.workspace, m_site.places).turn_out_to_be(digest);
  return digest;
}

void Production::finish_cache(const std::string& key) {
  if (!fs::exists(m_site.workspace / m_site.places.front())) {
    throw UserError("its stages passed, but left nothing at {}", m_site.places.front());
  }
  inputs::materialize(m_site.workspace, members(products(), "the cache's file"));
  inputs::Contents(m_site.workspace, m_site.places).turn_out_to_be(key);
}

}  // namespace ci_driver::run
