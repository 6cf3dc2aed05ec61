#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ci_driver/inputs/cache.hpp"
#include "ci_driver/inputs/checkout.hpp"
#include "ci_driver/inputs/outputs.hpp"
#include "ci_driver/inputs/shared_inputs.hpp"

namespace ci_driver::inputs {

/// Puts one cell's caches, assets and needed outputs in the workspace, and keeps them there for as
/// long as it lives. It throws a UserError for what is the change's doing, or else an InfraError.
class InputFetcher {
public:
  /// Archives are unpacked in the folder `work` first.
  InputFetcher(const Services& services, SharedInputs& shared, fs::path workspace, fs::path work)
      : m_services(services),
        m_shared(shared),
        m_workspace(std::move(workspace)),
        m_work(std::move(work)) {}

  /// Keeps the products of the cell `need` in place. Unless a running cell has them there already,
  /// `deliver` must bring them, with one of the four functions below.
  const Delivery& hold(const matrix::Cell& need, const std::function<Delivery()>& deliver);
  /// Gives nothing if no store has the cache.
  [[nodiscard]] static std::optional<Delivery> restore(Cache& cache);
  /// Gives nothing if the outputs should be remade instead.
  [[nodiscard]] std::optional<Delivery> unpack(const matrix::Cell& need,
                                               const PackedOutputs& packed);
  /// Takes the need's products where its stages have just left them.
  [[nodiscard]] Delivery adopt(const matrix::Cell& need);

  /// Takes the need's products as the last cell that had them left them. Gives nothing unless they
  /// came from `content`, an outputs' digest or a cache's key, and none has been touched since.
  [[nodiscard]] std::optional<Delivery> keep(const matrix::Cell& need, const std::string& content);

  /// Removes the outputs that a need has left here although it gives none now, as a clean checkout
  /// lacks them. The files of the needs that it holds stay.
  void withdraw(const matrix::Cell& need);

  /// Fetches an asset that is a file, and keeps it in place.
  void hold(const matrix::Asset& asset);
  /// Fetches a checkout. Stages write to such folders, so no other cell shares it.
  void hold(const CheckoutRequest& checkout);

  /// Goes on holding the needs, but what is written among their files from now on is the user's.
  void hand_over();

  /// Lets go of all that it holds.
  void release() { m_uses.clear(); }

  /// The placements of the needs that it holds.
  [[nodiscard]] std::vector<const Placement*> placements() const;

private:
  const Services& m_services;
  SharedInputs& m_shared;
  fs::path m_workspace;
  fs::path m_work;
  std::vector<SharedInputs::Use> m_uses;
};

/// Where a cell leaves its products: its cache's path, or its outputs.
[[nodiscard]] Site site_of_products(const fs::path& workspace, const matrix::Cell& cell,
                                    SharedInputs& shared);

}  // namespace ci_driver::inputs
