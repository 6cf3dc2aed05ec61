#include "ci_driver/facts/current_fingerprints.hpp"

#include <utility>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "inputs.hpp"
#include "tree.hpp"

namespace ci_driver::facts {

CurrentFingerprints::CurrentFingerprints(const matrix::Matrix& matrix, const plan::Plan& plan,
                                         fs::path workspace, std::optional<std::string> matrix_file)
    : m_matrix(matrix),
      m_plan(plan),
      m_workspace(std::move(workspace)),
      m_matrix_file(std::move(matrix_file)) {}

StringMap CurrentFingerprints::now() {
  const std::scoped_lock lock(m_mutex);
  try {
    return hash(open_workspace(m_matrix, m_workspace, true), {});
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
    return {};
  }
}

StringMap CurrentFingerprints::in(const Snapshot& snapshot, const Patterns& left_out) {
  const std::scoped_lock lock(m_mutex);
  if (!snapshot.checkout) {
    return {};
  }
  if (left_out.empty() || !snapshot.checkout->status) {
    return from_digests(snapshot.input_sets, snapshot.digests);
  }
  try {
    Checkout checkout = *snapshot.checkout;
    checkout.edits = snapshot.checkout->status->edits(left_out);
    return hash(checkout, left_out);
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
    return {};
  }
}

StringMap CurrentFingerprints::hash(const Checkout& checkout, const Patterns& left_out) {
  plan::InputSets& input_sets =
      m_input_sets ? *m_input_sets : m_input_sets.emplace(m_matrix, m_plan.tier, m_matrix_file);
  const Inputs inputs = read_inputs(m_matrix, Tree(checkout, m_workspace), input_sets, left_out);
  return from_digests(input_sets, inputs.digests);
}

StringMap CurrentFingerprints::from_digests(const plan::InputSets& input_sets,
                                            const Strings& digests) {
  if (digests != m_digests) {
    const Strings all =
        fingerprints(m_matrix, m_plan.eval_context(), input_sets, digests, m_plan.resolved_wheels);
    for (std::size_t cell = 0; cell < all.size(); ++cell) {
      m_fingerprints[m_matrix.cells[cell].id] = all[cell];
    }
    m_digests = digests;
  }
  return m_fingerprints;
}

}  // namespace ci_driver::facts
