#include "options.hpp"

#include <ranges>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/suggest.hpp"

namespace ci_driver::cli {
namespace {

void add_path(CLI::App& app, const char* flag, std::optional<std::string>& value, const char* type,
              const char* help) {
  app.add_option_function<std::string>(
         flag, [&value](const std::string& given) { value = given; }, help)
      ->type_name(type);
}

void add_global(CLI::App& app, GlobalOptions& options) {
  add_path(app, "-C", options.directory, "DIR", "Work as if started in DIR");
  add_path(app, "--matrix", options.matrix, "FILE", "The matrix (default .github/ci-driver.yaml)");
  app.add_flag_callback("--json", [&] { options.json = true; }, "Print the result as JSON");
  app.add_flag_callback("-v,--verbose", [&] { options.verbose = true; }, "Say more");
  app.add_flag_callback(
      "-q,--quiet", [&] { options.quiet = true; }, "Print only results and errors");
  app.add_option("--color", options.colour, "Colour the output")
      ->check(CLI::IsMember({"auto", "always", "never"}))
      ->type_name("WHEN");
}

void add_event(CLI::App& app, EventOptions& options) {
  add_path(app, "--event-name", options.event_name, "NAME",
           "Plan for this event: pull_request, push, schedule, ...");
  add_path(app, "--event", options.event, "FILE", "The event's payload");
  add_path(app, "--base", options.base, "REF", "The change is all since the merge base with REF");
  add_path(app, "--changed-files", options.changed_files, "FILE",
           "The change is this list: a path a line, - for stdin");
  app.get_option("--base")->excludes("--changed-files");
}

void add_wheels(CLI::App& app, PlanningOptions& options) {
  app.add_option("--wheels", options.wheels,
                 "Take a wheel set from run:ID, commit:SHA or dir:PATH; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=SOURCE");
}

void add_params(CLI::App& app, PlanningOptions& options) {
  app.add_option("--param", options.params, "Set one of the matrix's params; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
}

void add_planning(CLI::App& app, PlanningOptions& options) {
  add_event(app, options.event);
  add_path(app, "--schedule", options.schedule, "NAME", "Plan for this schedule of 'nightly'");
  add_params(app, options);
  add_wheels(app, options);
  app.add_flag("--no-reuse", options.no_reuse, "Run cells even if they have passed before");
}

void add_files(CLI::App& app, ResultOptions& options) {
  add_path(app, "--plan", options.plan, "FILE", "What `plan --json` printed");
  add_path(app, "--results", options.results, "DIR",
           "The results' folder (default .ci-driver/results)");
}

void describe(CLI::App& /*app*/, CheckOptions& /*options*/) {}
void describe(CLI::App& /*app*/, DoctorOptions& /*options*/) {}

void describe(CLI::App& /*app*/, SchemaOptions& /*options*/) {}
void describe(CLI::App& /*app*/, ManOptions& /*options*/) {}
void describe(CLI::App& /*app*/, NoticesOptions& /*options*/) {}

void add_no_binary(CLI::App& app, bool& flag) {
  app.add_flag("--no-binary", flag, "Put no copy of this program in the repository");
}

void describe(CLI::App& app, InitOptions& options) {
  add_no_binary(app, options.no_binary);
}

void describe(CLI::App& app, ImportOptions& options) {
  app.add_option("workflow", options.workflows, "The workflow files to import; by default, all")
      ->type_name("FILE");
  app.add_flag("--force", options.force, "Replace the matrix, if there is one");
  add_no_binary(app, options.no_binary);
}

void describe(CLI::App& app, CompletionOptions& options) {
  app.add_option("shell", options.shell, "The shell to print a script for")
      ->required()
      ->check(CLI::IsMember({"bash", "fish", "zsh"}));
  add_path(app, "--line", options.line, "TEXT",
           "For those scripts: print the words that could end TEXT");
  add_path(app, "--kept", options.kept, "TEXT",
           "For bash's script: the start of that line, which bash does not replace");
}

void describe(CLI::App& app, PlanOptions& options) {
  add_planning(app, options.planning);
  add_path(app, "--select", options.select, "SELECTORS",
           "Plan these cells and their needs, whatever has changed");
  add_path(app, "--on", options.on, "PLATFORM", "Of the selected cells, only this platform's");
  app.get_option("--on")->needs("--select");
  add_path(app, "--out", options.out, "FILE", "Also write the plan's JSON to FILE");
}

void describe(CLI::App& app, RefineOptions& options) {
  app.add_option("selector", options.selectors,
                 "Cells whose needs have ended; none means all that may be cut off");
  add_files(app, options.files);
  app.get_option("--plan")->required();
  app.add_option("--out", options.out, "Gets the results of cut-off cells, and the shards' shares")
      ->required()
      ->type_name("DIR");
}

void describe(CLI::App& app, WhyOptions& options) {
  app.add_option("cell", options.cell, "A cell, or any selector that names just one")->required();
  add_path(app, "--test", options.test, "PATTERN",
           "Explain the tests of this name instead, with * and ? as wildcards");
  add_planning(app, options.planning);
}

void describe(CLI::App& app, GenerateOptions& options) {
  app.add_flag("--check", options.check,
               "Write nothing; show the drift, and exit with 1 if there is any");
  app.add_flag("--adopt-pins", options.adopt_pins,
               "First copy into the matrix the pins that were bumped in the files")
      ->excludes("--check");
  add_path(app, "--out", options.out, "DIR", "Where the files go (default .github/workflows)");
}

void describe(CLI::App& app, RunOptions& options) {
  const auto some = CLI::Range(1, 1024).description("");
  app.add_option("selector", options.selectors,
                 "A job, platform, tag, tier or cell; none means what the plan picks");
  add_planning(app, options.planning);
  add_files(app, options.files);
  app.add_option("--stage", options.stages,
                 "Run only this stage of the selected cells; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME");
  app.add_option("--test", options.tests,
                 "Run only the tests of this name, with * and ? as wildcards; may be repeated")
      ->allow_extra_args(false)
      ->type_name("PATTERN");
  app.add_flag("--failed", options.failed,
               "Run only what failed last time, or in the CI results that --results names")
      ->excludes("--test");
  add_path(app, "--from-run", options.from_run, "ID", "Run only what failed in this workflow run");
  app.get_option("--from-run")->excludes("--results")->excludes("--test");
  app.add_flag("--fresh", options.fresh, "Use nothing that the cell's last run left");
  app.add_flag("--no-gpu-check", options.no_gpu_check,
               "Run without the platform's GPU; never a pass for the gate");
  app.add_flag("--only", options.only, "Run no need: its outputs or cache must be there already");
  app.add_flag("--watch-all", options.watch_all,
               "Note all that the cells open, for `areas --results`; nothing is reused");
  app.add_flag("--dry-run", options.dry_run,
               "Print the commands and their environment, and run nothing");
  app.add_option("-j,--jobs", options.jobs, "Cells to run side by side (default 1)")
      ->check(some)
      ->type_name("N");
  app.add_option_function<std::size_t>(
         "--each-jobs", [&](std::size_t count) { options.each_jobs = count; },
         "Items of an `each` to run side by side (default: the CPUs)")
      ->check(some)
      ->type_name("N");
}

void describe(CLI::App& app, ShellOptions& options) {
  app.add_option("cell", options.cell, "A cell, or any selector that names just one here")
      ->required();
  add_planning(app, options.planning);
  add_path(app, "--stage", options.stage, "NAME", "Take this stage's variables and folder");
  app.add_flag("--no-gpu-check", options.no_gpu_check, "Go on without the platform's GPU");
  app.add_flag("--fresh", options.fresh, "Start over, not from what the cell's last run left");
}

void describe(CLI::App& app, ReportOptions& options) {
  add_files(app, options.files);
  app.add_flag("--post", options.post, "Write or update the pull request's comments");
  add_path(app, "--html", options.html, "DIR", "Write the report as one page, DIR/index.html");
}

void describe(CLI::App& app, FetchOptions& options) {
  app.add_option("name", options.name, "A cache, wheel set or asset")->required();
  add_wheels(app, options.planning);
  add_params(app, options.planning);
  add_path(app, "--plan", options.plan, "FILE", "Take keys from what `plan --json` printed");
  app.add_flag("--caches", options.for_cell,
               "NAME is a cell: restore those of its caches that are stored, and build none")
      ->needs("--plan");
}

void describe(CLI::App& app, StoreOptions& options) {
  app.add_option("action", options.action,
                 "Show the entries (the default), check their digests, evict down to the budget, "
                 "or forget the inputs that local runs have learnt")
      ->check(CLI::IsMember({"list", "verify", "gc", "forget"}));
  add_path(app, "--size", options.size, "SIZE", "The budget for this call, as 20G");
  app.add_flag("--remote", options.remote,
               "With gc: collect the matrix's bucket or folder instead");
}

void describe(CLI::App& app, HistoryOptions& options) {
  app.validate_positionals();  // A first word that is no action is a selector.
  app.add_option("action", options.action,
                 "List attempts (the default), show one, or judge the tests, metrics or runners")
      ->check(CLI::IsMember({"runs", "show", "tests", "metrics", "runners"}));
  app.add_option("arguments", options.arguments, "Selectors; for `show`, an attempt's id");
  app.add_option_function<std::size_t>(
         "--limit", [&](std::size_t count) { options.limit = count; },
         "Rows to list (default 20; with --json all, or 200 attempts); 0 for all")
      ->check(CLI::Range(0, 1'000'000'000).description(""))
      ->type_name("N");
  add_path(app, "--html", options.html, "DIR", "Write all of it as one page, DIR/index.html");
  app.get_option("--html")->excludes("action")->excludes("--limit");
}

void describe(CLI::App& app, BisectOptions& options) {
  app.add_option("range", options.range, "The commits, as GOOD..BAD")->required();
  app.add_option("selector", options.run.selectors,
                 "A job, platform, tag, tier or cell that fails at BAD")
      ->required();
  app.add_option("--test", options.run.tests,
                 "Run and judge only the tests of this name; may be repeated")
      ->allow_extra_args(false)
      ->type_name("PATTERN");
  app.add_option_function<std::size_t>(
         "--repeat", [&](std::size_t count) { options.repeats = count; },
         "Tries that settle a commit (default 1, or more for a flaky test)")
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("N");
  app.add_flag("--fresh", options.fresh, "Use no result of the history, or of an earlier call");
  add_path(app, "--event-name", options.run.planning.event.event_name, "NAME",
           "Run the stages of this event's tier: push, schedule, ...");
  add_params(app, options.run.planning);
}

void describe(CLI::App& app, ReplayOptions& options) {
  app.add_option("range", options.range, "The commits, as A..B (default: the last 100)");
  add_path(app, "--against", options.against, "FILE",
           "Another matrix, to show each commit where the two differ");
}

void describe(CLI::App& app, AreasOptions& options) {
  app.add_option("selector", options.selectors,
                 "A job, platform, tag, tier or cell; none means all that this machine can run");
  add_path(app, "--results", options.results, "DIR",
           "Run nothing, and read the results of `run --watch-all` below DIR");
  add_path(app, "--range", options.range, "A..B", "The commits to replay (default: the last 100)");
  add_path(app, "--event-name", options.planning.event.event_name, "NAME",
           "Run the stages of this event's tier: push, schedule, ...");
  app.get_option("--results")->excludes("selector")->excludes("--event-name");
}

template <typename Options>
void add_command(CLI::App& app, Call& call, const char* name, const char* summary,
                 const char* example) {
  CLI::App& command =
      *app.add_subcommand(name, summary)->footer(fmt::format("Example:\n  ci-driver {}", example));
  const auto options = std::make_shared<Options>();
  describe(command, *options);
  add_global(command, call.global);
  command.callback([&call, options] { call.command = *options; });
}

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const auto chosen = app.get_subcommands();
  const Strings unknown = app.remaining(true);
  const CLI::App& scope = chosen.empty() ? app : *chosen.front();
  Strings choices;
  if (!unknown.empty() && unknown.front().starts_with('-')) {
    for (const CLI::Option* option :
         scope.get_options([](const CLI::Option* option) { return option->nonpositional(); })) {
      choices.push_back(option->get_name());
    }
    return fmt::format("unknown option '{}'; {}", unknown.front(),
                       suggest(unknown.front(), choices));
  }
  if (!unknown.empty() && chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands([](const CLI::App*) { return true; })) {
      choices.push_back(command->get_name());
    }
    return fmt::format("unknown command '{}'; {}", unknown.front(),
                       suggest(unknown.front(), choices));
  }
  if (!unknown.empty() && scope.get_name() == "plan") {
    return fmt::format("`plan` takes no argument; to plan chosen cells, write --select {}",
                       shell_quote(unknown.front()));
  }
  if (!unknown.empty() && scope.get_name() == "shell") {
    return fmt::format("`shell` takes one cell; to run a command there, write -- before {}",
                       shell_quote(unknown.front()));
  }
  return fmt::format("{}; see `ci-driver {}--help`", error.what(),
                     chosen.empty() ? "" : scope.get_name() + " ");
}

/// A bare `--color` means always, and must not take the next word for its value.
void complete_colour_options(Strings& arguments) {
  for (std::size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    if (arguments[i] == "--color" &&
        (i + 1 == arguments.size() || !has(Strings{"auto", "always", "never"}, arguments[i + 1]))) {
      arguments[i] += "=always";
    }
  }
}

/// Takes `--` and the words after it out of `reversed`, and returns those words in order.
Strings take_command(Strings& reversed) {
  const auto dashes = std::ranges::find(std::views::reverse(reversed), "--");
  if (dashes == reversed.rend()) {
    return {};
  }
  Strings command(std::next(dashes), reversed.rend());
  reversed.erase(reversed.begin(), dashes.base());
  return command;
}

}  // namespace

void add_commands(CLI::App& app, Call& call, const std::string& version) {
  app.name("ci-driver");
  app.description(
      "Plans, generates, runs and reports the CI of GPU compiler projects, from one matrix file.");
  app.set_version_flag("--version", version, "Print the version and its commit, and exit");
  app.require_subcommand(1);
  add_global(app, call.global);
  add_command<InitOptions>(app, call, "init", "Write a first matrix that fits this repository",
                           "init");
  add_command<ImportOptions>(app, call, "import", "Write a matrix from hand-written workflows",
                             "import .github/workflows/ci.yml");
  add_command<CheckOptions>(app, call, "check", "Report every error in the matrix", "check");
  add_command<PlanOptions>(app, call, "plan", "Say what runs, and why", "plan --base origin/main");
  add_command<RefineOptions>(app, call, "refine",
                             "Plan again, from what the cells' needs have made",
                             "refine e2e --plan plan.json --results needs --out refined");
  add_command<WhyOptions>(app, call, "why", "Say what differs from a cell's nearest pass",
                          "why test@cpu");
  add_command<GenerateOptions>(app, call, "generate",
                               "Write the workflow files, or show their drift", "generate --check");
  add_command<RunOptions>(app, call, "run", "Run cells and what they need", "run test@cpu");
  add_command<ShellOptions>(app, call, "shell",
                            "Open a shell in a cell, or run the command after `--` there",
                            "shell test@cpu -- pytest --pdb");
  add_command<ReportOptions>(app, call, "report", "Merge the results; the exit code is the gate",
                             "report --plan plan.json");
  add_command<HistoryOptions>(app, call, "history",
                              "Show past attempts, flaky tests, trends and runners",
                              "history tests mi325");
  add_command<BisectOptions>(app, call, "bisect", "Find the first commit at which a cell fails",
                             "bisect v1.2..main test@cpu --test 'test_gemm*'");
  add_command<FetchOptions>(app, call, "fetch", "Put one cache, wheel set or asset in place",
                            "fetch llvm -v");
  add_command<StoreOptions>(app, call, "store", "Look after this machine's store, or the remote",
                            "store gc --size 20G");
  add_command<DoctorOptions>(app, call, "doctor",
                             "Show this machine's GPUs, its store, and the platforms it can run",
                             "doctor");
  add_command<ReplayOptions>(app, call, "replay",
                             "Say what the matrix would have run over past commits",
                             "replay main~100..main");
  add_command<AreasOptions>(app, call, "areas",
                            "Propose areas and ignore, from what each job opens", "areas");
  add_command<SchemaOptions>(app, call, "schema", "Print the matrix's JSON Schema, for editors",
                             "schema > .github/ci-driver.schema.json");
  add_command<CompletionOptions>(app, call, "completion", "Print a shell's completion script",
                                 "completion bash >> ~/.bashrc");
  add_command<ManOptions>(app, call, "man", "Print the manual page, in roff", "man | man -l -");
  add_command<NoticesOptions>(app, call, "notices",
                              "Print the licences of the libraries in this program",
                              "notices > THIRD-PARTY-NOTICES.txt");
  app.footer("Example:\n  ci-driver plan && ci-driver run && ci-driver report");
}

std::optional<Call> parse_arguments(int argc, const char* const* argv, const std::string& version) {
  Call call;
  CLI::App app;
  add_commands(app, call, version);

  Strings arguments(argv + 1, argv + argc);
  complete_colour_options(arguments);
  std::ranges::reverse(arguments);
  // The parser must not see a command's words: it would read `[a,b]` as a list.
  Strings command;
  app.get_subcommand("shell")->preparse_callback(
      [&](std::size_t /*count*/) { command = take_command(arguments); });
  try {
    app.parse(arguments);
    if (auto* shell = std::get_if<ShellOptions>(&call.command)) {
      shell->command = std::move(command);
    } else if (auto* run = std::get_if<RunOptions>(&call.command); run && run->from_run) {
      run->failed = true;
    }
    return call;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (argc == 1) {
      write_all(STDERR_FILENO, app.help() + "\n");
      throw UserError("no command was given; `ci-driver init` starts a project");
    }
    throw UserError("{}", explain(app, error));
  }
}

}  // namespace ci_driver::cli
