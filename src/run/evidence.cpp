#include "evidence.hpp"

#include <set>
#include <thread>

#include <sys/stat.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/log_lines.hpp"

namespace ci_driver::run {
namespace {

double size_of(const matrix::Measure& measure, const fs::path& folder) {
  std::uintmax_t total = 0;
  const auto paths = expand_path(folder, measure.subject);
  if (paths.empty()) {
    throw UserError("metric '{}': there is no file {}", measure.name, measure.subject);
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
    throw UserError("metric '{}': no line of the output matches {}", measure.name, measure.subject);
  }
  if (const auto number = parse_decimal(trim(*last))) {
    return *number;
  }
  throw UserError("metric '{}': '{}' is not a number", measure.name,
                  printable(abbreviate(*last, 40)));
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
  std::set<fs::path> seen;
  for (const std::string& path : m_paths) {
    std::vector<fs::path> found = expand_path(m_folder, path);
    const std::size_t stale = std::erase_if(found, [&](const fs::path& file) {
      return m_before.contains(file) && m_before.at(file) == stamp_of(file);
    });
    if (found.empty()) {
      throw UserError("{} {} is {}", what, path,
                      stale > 0 ? "left from an earlier run" : "missing");
    }
    std::ranges::copy_if(found, std::back_inserter(files),
                         [&](const fs::path& file) { return seen.insert(file).second; });
  }
  return files;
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
