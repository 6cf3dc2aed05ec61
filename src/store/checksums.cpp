#include "checksums.hpp"

#include <fmt/core.h>

#include "layout.hpp"

namespace ci_driver::store {
namespace {

constexpr const char* k_checksums_file = "checksums-1";
constexpr std::uint64_t k_most_summed = 16 * k_mebibyte;
/// Opening a file takes about as long as reading this much of it.
constexpr std::uint64_t k_cost_of_opening = 4096;

}  // namespace

Checksums::Checksums(fs::path folder, const Index& index) : m_folder(std::move(folder)) {
  std::vector<std::size_t> files = files_of(index);
  std::ranges::sort(files, {}, [&](std::size_t file) { return std::pair(index[file].size, file); });
  std::uint64_t cost = 0;
  for (const std::size_t file : files) {
    cost += index[file].size + k_cost_of_opening;
    if (cost > k_most_summed) {
      break;
    }
    m_sums[file] = 0;
  }
  const Strings saved = words(try_read_file(m_folder / k_checksums_file).value_or(""));
  if (saved.size() == m_sums.size()) {
    auto next = saved.begin();
    for (auto& [file, sum] : m_sums) {
      sum = parse_unsigned(*next++).value_or(0);
    }
  }
}

/// It guards against accidents, and a sum that another build computes differently only costs an
/// unpacking, so the standard library's quick hash will do.
std::size_t Checksums::sum_of(std::size_t file) const {
  const auto bytes = try_read_file(m_folder / std::to_string(file), k_most_summed);
  return bytes ? std::hash<std::string>()(*bytes) : 0;
}

bool Checksums::matches(std::size_t file) const {
  const auto known = m_sums.find(file);
  return known == m_sums.end() || known->second == sum_of(file);
}

void Checksums::forget(std::size_t file) {
  if (const auto known = m_sums.find(file); known != m_sums.end()) {
    known->second = 0;
  }
}

void Checksums::complete() {
  std::string text;
  bool has_changed = false;
  for (auto& [file, sum] : m_sums) {
    if (sum == 0) {
      sum = sum_of(file);
      has_changed = true;
    }
    text += fmt::format("{}\n", sum);
  }
  if (has_changed) {
    write_file(m_folder / k_checksums_file, text, Durability::checked_by_digest);
  }
}

}  // namespace ci_driver::store
