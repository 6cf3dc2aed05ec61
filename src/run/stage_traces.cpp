#include "stage_traces.hpp"

#include <functional>
#include <thread>

#include <fcntl.h>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/matrix/named_files.hpp"

namespace ci_driver::run {
namespace {

/// A file that is larger counts by its size and time, since a rerun has no time to read it.
constexpr std::size_t k_largest_hashed = 4 * k_mebibyte;
/// Enough to notice that a build has been removed or replaced, and quick to check.
constexpr std::size_t k_most_made = 2000;
/// Enough for what `pip install -e .` writes among the sources.
constexpr std::size_t k_most_made_digests = 64;
/// Files' times come from a clock that lags by up to one tick of the kernel.
constexpr double k_clock_lag = 0.01;

constexpr std::string_view k_built_endings = R"(
  .c .cc .cpp .cxx .cppm .h .hh .hpp .hxx .inc .inl .ipp .tpp .tcc .def .cu .cuh .hip .s .S .f .f90
  .td .pdll .rs .go .pyx .pxd .proto .fbs .cmake .mk .bzl .in /CMakeLists.txt /CMakePresets.json
  /Makefile /meson.build /BUILD /BUILD.bazel /Cargo.toml /Cargo.lock /go.mod /setup.py /setup.cfg
  /pyproject.toml
)";

/// A file's name up to its first dot.
std::string stem_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::string(name.substr(0, name.find('.')));
}

/// Whether an edit of this file shows only once something has been built again, as for C++.
bool is_built_from(std::string_view path) {
  static const Strings k_endings = words(k_built_endings);
  const std::string name = fmt::format("/{}", path.substr(path.rfind('/') + 1));
  return (name.starts_with("/requirements") && name.ends_with(".txt")) ||
         std::ranges::any_of(k_endings,
                             [&](const std::string& end) { return name.ends_with(end); });
}

void add_named_files(const matrix::Invocation& invocation, const fs::path& workspace,
                     std::set<std::string>& files) {
  matrix::NamedFiles named = matrix::named_by(invocation);
  files.merge(named.paths);
  files.merge(named.files);
  files.merge(named.requirements);
  for (const std::string& glob : named.globs) {
    try {
      for (const fs::path& file : expand_path(workspace, glob)) {
        files.insert(file.lexically_relative(workspace));
      }
    } catch (const SyntaxError&) {  // NOLINT(bugprone-empty-catch): then the word was no glob
    }
  }
}

/// Python makes its caches again by itself. What pip installs has every common name.
bool is_telling_folder(std::string_view name) {
  return name != "__pycache__" && name != "site-packages" &&
         !(name.starts_with('.') && name.ends_with("_cache"));
}

/// Visits each file below `root/within` with its time of last change. A workspace may have a
/// million, so each is looked up from its open folder.
void for_each_file_time(const std::string& root, const std::string& within,
                        const std::function<void(const std::string&, std::int64_t)>& visit) {
  const std::string folder = root + "/" + within;
  const Fd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : inputs::names_in(folder)) {
    if (name == ".git" || name == k_state_folder) {
      continue;
    }
    const struct stat status = status_of(name, fd.get());
    if (!S_ISDIR(status.st_mode)) {
      visit(within + name, nanoseconds(status.st_ctim));
    } else if (is_telling_folder(name)) {
      for_each_file_time(root, within + name + "/", visit);
    }
  }
}

void for_each_made_file(const fs::path& root, const std::vector<StageRecord*>& records,
                        const auto& visit) {
  for_each_file_time(root, "", [&](const std::string& path, std::int64_t time) {
    const auto maker = std::ranges::find_if(records, [&](const StageRecord* record) {
      return is_during(*record, static_cast<double>(time) / 1e9);
    });
    if (maker != records.end()) {
      visit(**maker, path, time);
    }
  });
}

/// The stem of the file that `made` may have been made from. Empty where that tells nothing new:
/// `fold.cpp.o` comes from `fold.cpp` and not from the test `fold.mlir`, and `build.ninja` from
/// neither.
std::string stem_of_source(std::string_view made) {
  for (const std::string_view ending : {".o", ".o.d"}) {
    if (made.ends_with(ending) && is_built_from(made.substr(0, made.size() - ending.size()))) {
      return "";
    }
  }
  return made.ends_with(".ninja") ? "" : stem_of(made);
}

FileTimes sample_of(const FileTimes& files) {
  const std::size_t stride = (files.size() / k_most_made) + 1;
  FileTimes sample;
  std::size_t number = 0;
  std::ranges::copy_if(files, std::inserter(sample, sample.end()),
                       [&](const auto& /*file*/) { return number++ % stride == 0; });
  return sample;
}

}  // namespace

StageDefinition definition_of(const matrix::Step& step, const expr::Context& context,
                              const CellPaths& paths) {
  Hasher hash;
  std::set<std::string> files;
  try {
    for (const Task& task : resolve_tasks(step, context, paths, "stage")) {
      const matrix::Invocation& invocation = task.invocation;
      hash.add("run", invocation.script).add("dir", invocation.dir);
      hash.add("shell", invocation.shell.value_or(""));
      for (const auto& [name, value] : invocation.env) {
        hash.add("env", name).add("is", value);
      }
      add_named_files(invocation, paths.workspace, files);
    }
  } catch (const UserError&) {
    return {};
  }
  return {hash.hex(), {files.begin(), files.end()}};
}

std::string content_stamp(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return "";
  }
  const auto bytes = std::cmp_greater(status.st_size, k_largest_hashed)
                         ? std::nullopt
                         : try_read_file(file, k_largest_hashed);
  return bytes ? sha256(*bytes) : fmt::format("{} {}", status.st_size, nanoseconds(status.st_mtim));
}

double seconds_changed(const fs::path& file) {
  return static_cast<double>(nanoseconds(status_of(file).st_ctim)) / 1e9;
}

void wait_out_clock_lag() {
  std::this_thread::sleep_for(Duration(k_clock_lag));
}

bool is_during(const StageRecord& record, double time) {
  return time > record.started - k_clock_lag && time <= record.ended;
}

void note_made_files(const CellPaths& paths, const std::vector<StageRecord*>& records) {
  for_each_made_file(paths.workspace, records,
                     [](StageRecord& maker, const std::string& path, std::int64_t time) {
                       maker.made.emplace(path, time);
                       maker.made_stems.insert(stem_of_source(path));
                     });
  for (const fs::path& folder : {paths.scratch, paths.runner_temp}) {
    for_each_made_file(folder, records,
                       [](StageRecord& maker, const std::string& path, std::int64_t /*time*/) {
                         maker.made_stems.insert(stem_of_source(path));
                       });
  }
  for (StageRecord* record : records) {
    if (record->made.size() <= k_most_made_digests) {
      for (const auto& [path, time] : record->made) {
        record->made_digests[path] = content_stamp(paths.workspace / path);
      }
    }
    record->made = sample_of(record->made);
    record->made_stems.erase("");
  }
}

bool is_copied(std::string_view path, const std::set<std::string_view>& copies) {
  while (!copies.contains(path) && contains(path, "/")) {
    path.remove_prefix(path.find('/') + 1);
  }
  return copies.contains(path);
}

bool needs_building(const std::string& path, const std::vector<const StageRecord*>& stages) {
  const std::string stem = stem_of(path);
  return is_built_from(path) || std::ranges::any_of(stages, [&](const StageRecord* stage) {
           return stage->made_stems.contains(stem) && !stage->made.contains(path) &&
                  !stage->sources.contains(path);
         });
}

}  // namespace ci_driver::run
