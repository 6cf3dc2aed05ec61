#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "ci_driver/matrix/step.hpp"
#include "ci_driver/results/result.hpp"

// What a command leaves besides its exit code. What is wrong with it is thrown as a UserError.
namespace ci_driver::run {

/// Files that a command is to write. Made before it runs, to tell them from an earlier run's.
class ExpectedFiles {
public:
  ExpectedFiles(fs::path folder, Strings paths);

  /// At least one for each path. `what` is for the message: "the JUnit report".
  [[nodiscard]] std::vector<fs::path> written(std::string_view what) const;

private:
  using Stamp = std::tuple<std::uint64_t, std::int64_t, std::int64_t>;
  [[nodiscard]] static Stamp stamp_of(const fs::path& file);

  fs::path m_folder;
  Strings m_paths;
  std::map<fs::path, Stamp> m_before;
};

/// One run of one command, and where its output is.
struct Trace {
  fs::path folder;
  fs::path log;
  std::size_t log_start;
  double seconds;
};

[[nodiscard]] results::Metric take_measure(const matrix::Measure& measure, const Trace& trace);

}  // namespace ci_driver::run
