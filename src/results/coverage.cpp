#include "ci_driver/results/coverage.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "coverage_formats.hpp"

namespace ci_driver::results {
namespace {

void merge_marks(Marks& into, Marks other) {
  const auto is_out_of_place = [](const Mark& a, const Mark& b) {
    return std::pair(a.line, a.branch) >= std::pair(b.line, b.branch);
  };
  if (into.empty() && std::ranges::adjacent_find(other, is_out_of_place) == other.end()) {
    into = std::move(other);
    return;
  }
  if (!std::ranges::is_sorted(other)) {
    std::ranges::sort(other);
  }
  Marks both;
  both.reserve(into.size() + other.size());
  std::ranges::merge(into, other, std::back_inserter(both));
  into = std::move(both);
  std::size_t kept = 0;
  for (const Mark& mark : into) {
    // A hit sorts after a miss, so the last mark of each place is the one to keep.
    const bool is_repeat =
        kept > 0 && into[kept - 1].line == mark.line && into[kept - 1].branch == mark.branch;
    kept += is_repeat ? 0 : 1;
    into[kept - 1] = mark;
  }
  into.resize(kept);
}

}  // namespace

std::optional<double> Ratio::percent() const {
  return total == 0 ? std::nullopt
                    : std::optional(100 * static_cast<double>(hit) / static_cast<double>(total));
}

Ratio& Ratio::operator+=(const Ratio& other) {
  hit += other.hit;
  total += other.total;
  return *this;
}

void FileCoverage::merge(FileCoverage other) {
  merge_marks(lines, std::move(other.lines));
  merge_marks(functions, std::move(other.functions));
  merge_marks(branches, std::move(other.branches));
}

Ratio ratio_of(const Marks& marks) {
  return {static_cast<std::size_t>(std::ranges::count(marks, true, &Mark::is_hit)), marks.size()};
}

void merge(Coverage& into, Coverage other) {
  for (auto& [path, file] : other) {
    into[path].merge(std::move(file));
  }
}

Coverage read_coverage(std::string bytes, std::string_view what, const Locator& locate) {
  Coverage coverage;
  const FileSink sink = [&](const Strings& candidates, FileCoverage marks) {
    if (const auto path = locate ? locate(candidates) : candidates.front()) {
      coverage[*path].merge(std::move(marks));
    }
  };
  const std::string text = decode_text(std::move(bytes));
  try {
    if (trim(text).starts_with('<')) {
      read_cobertura(text, sink);
    } else {
      read_lcov(text, sink);
    }
  } catch (const UserError& error) {
    throw UserError("{} cannot be read as LCOV or Cobertura: {}", what, error.what());
  }
  return coverage;
}

}  // namespace ci_driver::results
