#include "ci_driver/inputs/input_fetcher.hpp"

#include "ci_driver/inputs/asset.hpp"

namespace ci_driver::inputs {

Site site_of_products(const fs::path& workspace, const matrix::Cell& cell, SharedInputs& shared) {
  return cell.job->is_cache() ? site_of_cache(workspace, *cell.job)
                              : site_of_outputs(workspace, cell, shared.tracked_files());
}

const Delivery& InputFetcher::hold(const matrix::Cell& need,
                                   const std::function<Delivery()>& deliver) {
  m_uses.push_back(m_shared.share(need.id, deliver));
  return *m_uses.back();
}

std::optional<Delivery> InputFetcher::restore(Cache& cache) {
  auto restored = cache.restore();
  if (!restored) {
    return std::nullopt;
  }
  auto placement = std::make_unique<Placement>(cache.site());
  placement->resume();
  return Delivery{std::move(restored), std::move(placement)};
}

std::optional<Delivery> InputFetcher::unpack(const matrix::Cell& need,
                                             const PackedOutputs& packed) {
  const Site site = site_of_products(m_workspace, need, m_shared);
  auto placement = std::make_unique<Placement>(site, placements());
  if (!unpack_outputs(packed, site, *placement, m_work, m_services.context)) {
    return std::nullopt;
  }
  return Delivery{{}, std::move(placement), packed.digest};
}

Delivery InputFetcher::adopt(const matrix::Cell& need) {
  auto placement = std::make_unique<Placement>(site_of_products(m_workspace, need, m_shared));
  placement->clear({});
  placement->claim();
  return {{}, std::move(placement)};
}

std::optional<Delivery> InputFetcher::keep(const matrix::Cell& need, const std::string& content) {
  const Site site = site_of_products(m_workspace, need, m_shared);
  if (content.empty() || !Contents(m_workspace, site.places).holds(content)) {
    return std::nullopt;
  }
  auto placement = std::make_unique<Placement>(site);
  if (!placement->keep()) {
    return std::nullopt;
  }
  return Delivery{{}, std::move(placement), content};
}

void InputFetcher::withdraw(const matrix::Cell& need) {
  if (need.outputs.empty()) {
    return;
  }
  hold(need, [&] {
    const Site site = site_of_products(m_workspace, need, m_shared);
    Placement(site, placements()).withdraw();
    Contents(m_workspace, site.places).set("");
    return Delivery();
  });
}

void InputFetcher::hold(const matrix::Asset& asset) {
  m_uses.push_back(m_shared.share(
      asset.path(), [&] { return Delivery{fetch_asset(m_services, asset, m_workspace)}; }));
}

void InputFetcher::hold(const CheckoutRequest& checkout) {
  m_uses.push_back(std::make_shared<Delivery>(Delivery{fetch_checkout(m_services, checkout)}));
}

void InputFetcher::hand_over() {
  for (const SharedInputs::Use& use : m_uses) {
    if (use->placement) {
      use->placement->hand_over();
    }
  }
}

std::vector<const Placement*> InputFetcher::placements() const {
  std::vector<const Placement*> placements;
  for (const SharedInputs::Use& use : m_uses) {
    if (use->placement) {
      placements.push_back(use->placement.get());
    }
  }
  return placements;
}

}  // namespace ci_driver::inputs
