#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace ci_driver::cli {

struct GlobalOptions {
  std::optional<std::string> directory;
  std::optional<std::string> matrix;
  bool json = false;
  bool verbose = false;
  bool quiet = false;
  std::string colour = "auto";
};

/// These override the `GITHUB_*` variables.
struct EventOptions {
  std::optional<std::string> event_name;
  std::optional<std::string> event;
  std::optional<std::string> base;
  std::optional<std::string> changed_files;
};

struct PlanningOptions {
  EventOptions event;
  Strings wheels;
  Strings params;
  std::optional<std::string> schedule;
  bool no_reuse = false;
};

struct ResultOptions {
  std::optional<std::string> plan;
  std::optional<std::string> results;
};

struct InitOptions {
  bool no_binary = false;
};

struct ImportOptions {
  Strings workflows;
  bool force = false;
  bool no_binary = false;
};

struct CheckOptions {};

struct SchemaOptions {};

struct ManOptions {};

struct NoticesOptions {};

struct CompletionOptions {
  std::string shell;
  std::optional<std::string> line;
  std::optional<std::string> kept;
};

struct PlanOptions {
  PlanningOptions planning;
  std::optional<std::string> select;
  std::optional<std::string> on;
  std::optional<std::string> out;
};

struct RefineOptions {
  ResultOptions files;
  Strings selectors;
  std::string out;
};

struct WhyOptions {
  PlanningOptions planning;
  std::string cell;
  std::optional<std::string> test;
};

struct GenerateOptions {
  bool check = false;
  bool adopt_pins = false;
  std::optional<std::string> out;
};

struct RunOptions {
  PlanningOptions planning;
  ResultOptions files;
  Strings selectors;
  Strings stages;
  Strings tests;
  bool failed = false;
  std::optional<std::string> from_run;
  bool fresh = false;
  bool no_gpu_check = false;
  bool only = false;
  bool dry_run = false;
  bool watch_all = false;
  std::size_t jobs = 1;
  std::optional<std::size_t> each_jobs;
};

struct ShellOptions {
  PlanningOptions planning;
  std::string cell;
  std::optional<std::string> stage;
  bool no_gpu_check = false;
  bool fresh = false;
  Strings command;  ///< The words after `--`, as they were given.
};

struct ReportOptions {
  ResultOptions files;
  bool post = false;
  std::optional<std::string> html;
};

struct FetchOptions {
  PlanningOptions planning;
  std::string name;
  std::optional<std::string> plan;
  bool for_cell = false;
};

struct StoreOptions {
  std::string action = "list";
  std::optional<std::string> size;
  bool remote = false;
};

struct HistoryOptions {
  std::string action = "runs";
  Strings arguments;
  std::optional<std::size_t> limit;
  std::optional<std::string> html;
};

struct BisectOptions {
  std::string range;
  RunOptions run;
  std::optional<std::size_t> repeats;
  bool fresh = false;
};

struct DoctorOptions {};

struct ReplayOptions {
  std::optional<std::string> range;
  std::optional<std::string> against;
};

struct AreasOptions {
  PlanningOptions planning;
  Strings selectors;
  std::optional<std::string> results;
  std::optional<std::string> range;
};

struct Call {
  GlobalOptions global;
  std::variant<CheckOptions, InitOptions, ImportOptions, SchemaOptions, CompletionOptions,
               PlanOptions, GenerateOptions, RunOptions, ReportOptions, FetchOptions, StoreOptions,
               DoctorOptions, ReplayOptions, HistoryOptions, BisectOptions, WhyOptions,
               ShellOptions, RefineOptions, AreasOptions, ManOptions, NoticesOptions>
      command;
};

/// Declares every command and option to `app`, which fills in `call` when it parses.
void add_commands(CLI::App& app, Call& call, const std::string& version = {});

/// Parses the command line. Returns nothing if it has printed the help or the version. Throws a
/// UserError.
[[nodiscard]] std::optional<Call> parse_arguments(int argc, const char* const* argv,
                                                  const std::string& version);

}  // namespace ci_driver::cli
