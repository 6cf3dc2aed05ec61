#include "evidence.hpp"

#include <thread>

#include <sys/stat.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/junit.hpp"
#include "ci_driver/results/log_lines.hpp"

namespace ci_driver::run {
namespace {

double size_of(const matrix::Measure& measure, const fs::path& folder) {
  std::uintmax_t total = 0;
  const auto paths = expand_path(folder, measure.subject);
  if (paths.empty()) {
    throw Mistake("metric '{}': there is no file {}", measure.name, measure.subject);
  }
  for (const fs::path& path : paths) {
    for (const fs::path& file :
         fs::is_directory(path) ? expand_path(path, "**") : std::vector{path}) {
      total += fs::is_regular_file(file) ? fs::file_size(file) : 0;
    }
  }
  return static_cast<double>(total);
}

double last_number(const matrix::Measure& measure, const Trace& trace) {
  const Regex regex(measure.subject);
  std::optional<std::string> last;
  results::for_each_line(trace.log, trace.log_start, [&](std::string_view line) {
    if (auto found = regex.capture(line)) {
      last = std::move(found);
    }
  });
  if (!last) {
    throw Mistake("metric '{}': no line of the output matches {}", measure.name, measure.subject);
  }
  if (const auto number = parse_decimal(trim(*last))) {
    return *number;
  }
  throw Mistake("metric '{}': '{}' is not a number", measure.name,
                printable(abbreviate(*last, 40)));
}

/// The one of `candidates` that is a file of the workspace at `root`: see `results::Locator`.
std::optional<std::string> find_measured_file(const Strings& candidates, const fs::path& base,
                                              const fs::path& root) {
  std::optional<std::string> found;
  for (const std::string& candidate : candidates) {
    if (found && &candidate == &candidates.back()) {
      break;
    }
    std::error_code missing;
    const fs::path path = fs::canonical(base / candidate, missing).lexically_relative(root);
    if (missing || *path.begin() == ".." || *path.begin() == k_state_folder) {
      continue;
    }
    if (found && *found != path.native()) {
      throw Mistake("'{}' may be {} or {}; write LCOV, or measure from one source folder",
                    printable(candidates.back()), printable(*found), printable(path.native()));
    }
    found = path.native();
  }
  return found;
}

}  // namespace

ExpectedFiles::Stamp ExpectedFiles::stamp_of(const fs::path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  return {status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

ExpectedFiles::ExpectedFiles(fs::path folder, Strings paths)
    : m_folder(std::move(folder)), m_paths(std::move(paths)) {
  for (const std::string& path : m_paths) {
    for (const fs::path& file : expand_path(m_folder, path)) {
      m_before[file] = stamp_of(file);
    }
  }
  // File times move in ticks of up to 10 ms, and a rewrite within one would look like no write.
  if (!m_before.empty()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(11));
  }
}

std::vector<fs::path> ExpectedFiles::written(std::string_view what) const {
  std::vector<fs::path> files;
  for (const std::string& path : m_paths) {
    std::vector<fs::path> found = expand_path(m_folder, path);
    const std::size_t stale = std::erase_if(found, [&](const fs::path& file) {
      return m_before.contains(file) && m_before.at(file) == stamp_of(file);
    });
    if (found.empty()) {
      throw Mistake("{} {} is {}", what, path, stale > 0 ? "left from an earlier run" : "missing");
    }
    std::ranges::for_each(found, [&](const fs::path& file) { add_unique(files, file); });
  }
  return files;
}

std::vector<results::TestCase> read_reports(const ExpectedFiles& reports, const Secrets& secrets) {
  constexpr std::string_view what = "the JUnit report";
  results::Censor censor;
  if (!secrets.values().empty()) {
    censor = [&](std::string_view text) { return secrets.mask(text); };
  }
  std::vector<results::TestCase> cases;
  for (const fs::path& file : reports.written(what)) {
    std::ranges::move(
        results::read_junit(read_input(file, what, 1024 * k_mebibyte),
                            fmt::format("{} {}", what, file.filename().string()), censor),
        std::back_inserter(cases));
  }
  return cases;
}

results::Coverage read_coverage(const fs::path& report, const fs::path& dir,
                                const fs::path& workspace) {
  const fs::path root = fs::canonical(workspace);
  std::string stranger;
  const auto locate = [&](const Strings& candidates) -> std::optional<std::string> {
    for (const fs::path& base : {dir, workspace, report.parent_path()}) {
      if (auto path = find_measured_file(candidates, base, root)) {
        return path;
      }
    }
    stranger = candidates.front();
    return std::nullopt;
  };
  const std::string what = "the coverage file " + report.filename().string();
  results::Coverage coverage = results::read_coverage(
      read_input(report, "the coverage file", 1024 * k_mebibyte), what, locate);
  if (coverage.empty()) {
    throw Mistake("{} measures no file of the workspace{}", what,
                  stranger.empty() ? "" : ", only such as " + printable(stranger));
  }
  return coverage;
}

std::optional<std::string> judge_tests(const std::vector<results::TestCase>& cases,
                                       std::size_t min_tests) {
  results::TestCounts counts;
  counts.add(cases);
  if (counts.failed > 0) {
    return count_of(counts.failed, "test") + " failed";
  }
  if (counts.ran() < min_tests) {
    return fmt::format("{} ran and {} skipped, but 'min-tests' is {}",
                       count_of(counts.ran(), "test"), counts.skipped, min_tests);
  }
  return std::nullopt;
}

results::Metric take_measure(const matrix::Measure& measure, const Trace& trace) {
  results::Metric metric{measure.name, trace.seconds, measure.unit, measure.min, measure.max};
  if (measure.from == matrix::Metric::From::size) {
    metric.value = size_of(measure, trace.folder);
  } else if (measure.from == matrix::Metric::From::output) {
    metric.value = last_number(measure, trace);
  }
  return metric;
}

}  // namespace ci_driver::run
