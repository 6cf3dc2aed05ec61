#include "project.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::cli {
namespace {

constexpr std::size_t k_largest_input = 256 * k_mebibyte;
constexpr const char* k_default_budget = "64G";

std::string first_set(const Session& session, const Strings& names) {
  for (const std::string& name : names) {
    if (const auto value = session.variable(name)) {
      return std::string(trim(*value));
    }
  }
  return "";
}

app::GitHubVariables read_github_variables(const Session& session) {
  std::string api = session.variable("GITHUB_API_URL").value_or("https://api.github.com");
  api.erase(api.find_last_not_of('/') + 1);
  return {.api_url = std::move(api),
          .server_url = session.variable("GITHUB_SERVER_URL").value_or("https://github.com"),
          .token = first_set(session, {"GITHUB_TOKEN", "GH_TOKEN"}),
          .repository = value_or(session.env(), "GITHUB_REPOSITORY"),
          .ref = value_or(session.env(), "GITHUB_REF"),
          .commit = value_or(session.env(), "GITHUB_SHA"),
          .base_branch = value_or(session.env(), "GITHUB_BASE_REF")};
}

std::uint64_t read_store_budget(const Session& session) {
  const std::string text = session.variable("CI_DRIVER_STORE_SIZE").value_or(k_default_budget);
  const auto budget = parse_size(text);
  if (!budget) {
    throw UserError("CI_DRIVER_STORE_SIZE is '{}'; write a size like 500M or 64G", text);
  }
  return *budget;
}

std::optional<std::string> read_store_address(const Session& session) {
  auto address = session.variable("CI_DRIVER_STORE");
  if (address && !matrix::is_store_address(*address)) {
    throw UserError(
        "CI_DRIVER_STORE must be 'github', an s3:// or https:// URL, or an absolute folder");
  }
  return address;
}

store::S3Access read_s3_access(const Session& session) {
  // The workflows set names of our own, so that an unset secret does not blank a runner's keys.
  const bool has_own = session.variable("CI_DRIVER_S3_KEY_ID").has_value();
  return {first_set(session, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
          first_set(session, {"AWS_REGION", "AWS_DEFAULT_REGION"}),
          first_set(session, {has_own ? "CI_DRIVER_S3_KEY_ID" : "AWS_ACCESS_KEY_ID"}),
          first_set(session, {has_own ? "CI_DRIVER_S3_SECRET" : "AWS_SECRET_ACCESS_KEY"}),
          has_own ? "" : first_set(session, {"AWS_SESSION_TOKEN"})};
}

/// Parses one `--wheels`. The user names a folder from the current one.
app::WheelOverride parse_wheels(const std::string& given, const fs::path& workspace) {
  const std::size_t equals = given.find('=');
  if (equals == std::string::npos) {
    throw UserError("--wheels takes NAME=run:ID, NAME=commit:SHA or NAME=dir:PATH, not '{}'",
                    given);
  }
  std::string source = given.substr(equals + 1);
  if (constexpr std::string_view dir = "dir:"; source.starts_with(dir) && source != dir) {
    const fs::path folder = fs::absolute(source.substr(dir.size())).lexically_normal();
    const fs::path relative = folder.lexically_relative(workspace);
    source = "dir:" + (has(relative, "..") ? folder : relative).string();
  }
  return {given.substr(0, equals), std::move(source)};
}

}  // namespace

app::TriggerChoices read_trigger_choices(const PlanningOptions& options) {
  app::TriggerChoices choices{.schedule = options.schedule};
  for (const std::string& given : options.params) {
    const std::size_t equals = given.find('=');
    if (equals == std::string::npos) {
      throw UserError("--param takes NAME=VALUE, not '{}'", printable(given));
    }
    choices.params[given.substr(0, equals)] = given.substr(equals + 1);
  }
  return choices;
}

app::Environment read_environment(const Session& session) {
  return {.context = session.context(),
          .github = read_github_variables(session),
          .home = session.home(),
          .store_budget = read_store_budget(session),
          .store_address = read_store_address(session),
          .s3 = read_s3_access(session),
          .asset_copies = session.variable("CI_DRIVER_ASSETS"),
          .disabled_platforms = value_or(session.env(), "CI_DRIVER_DISABLE"),
          .gate_can_repeat = session.variable("CI_DRIVER_MAY_REPEAT") == "true",
          .shows_progress = session.shows_progress(),
          .variables = session.env()};
}

StringMap store_keys(const Session& session) {
  StringMap keys;
  for (const char* name : {"CI_DRIVER_S3_KEY_ID", "CI_DRIVER_S3_SECRET"}) {
    keys[name] = trim(session.variable(name).value_or(""));
  }
  return keys;
}

github::Event read_event(const Session& session, const EventOptions& options) {
  const auto file = options.event ? options.event : session.variable("GITHUB_EVENT_PATH");
  const auto name = options.event_name ? options.event_name : session.variable("GITHUB_EVENT_NAME");
  const std::string what = "the event " + file.value_or("");
  const std::string payload = file ? read_input(*file, "the event", k_largest_input) : "";
  if (file && payload.empty()) {
    throw UserError("{} is empty", what);
  }
  github::Event event = github::parse_event(name.value_or(""), payload, what);
  if (file && event.name.empty()) {
    throw UserError("{} does not show what kind it is; say so with --event-name", what);
  }
  return event;
}

std::optional<plan::Plan> read_saved_plan(const std::optional<std::string>& file) {
  return file ? std::optional(app::read_plan(*file)) : std::nullopt;
}

app::Project open_project(const Session& session, const PlanningOptions& options,
                          const std::optional<plan::Plan>& saved) {
  const MatrixFile file = session.matrix_file();
  app::Checkout checkout{session.workspace(), session.load_matrix(file), file.in_workspace};
  github::Event event = read_event(session, options.event);
  if (saved) {
    if (!options.params.empty() || options.schedule) {
      throw UserError(
          "--param and --schedule change the plan, so give them to `plan`, and not beside --plan");
    }
    if (!options.wheels.empty() || options.no_reuse) {
      throw UserError(
          "--wheels and --no-reuse change the plan, so give them to `plan`, and not beside --plan");
    }
    return app::open_project_for(*saved, read_environment(session), std::move(checkout),
                                 std::move(event));
  }
  app::TriggerChoices choices = read_trigger_choices(options);
  app::follow_named_schedule(checkout.matrix, choices, event);
  std::vector<app::WheelOverride> wheels;
  wheels.reserve(options.wheels.size());
  for (const std::string& given : options.wheels) {
    wheels.push_back(parse_wheels(given, session.workspace()));
  }
  app::Project project =
      app::open_project(read_environment(session), std::move(checkout), std::move(event), wheels);
  project.matrix.trigger = app::find_trigger(project, choices);
  return project;
}

app::Project open_project_as_is(const Session& session) {
  const MatrixFile file = session.matrix_file();
  app::Checkout checkout{session.workspace(), session.load_matrix(file), file.in_workspace};
  github::Event event = read_event(session, {});
  return app::open_project_as_is(read_environment(session), std::move(checkout), std::move(event));
}

app::PlanRequest read_plan_request(const PlanningOptions& options) {
  app::PlanRequest request{.base = options.event.base, .may_reuse = !options.no_reuse};
  if (const auto& list = options.event.changed_files) {
    request.changed_files = read_input(*list, "the list of changed files", k_largest_input);
  }
  return request;
}

plan::Plan show_warnings(plan::Plan plan) {
  for (const std::string& warning : plan.warnings) {
    log::warning("{}", printable(warning));
  }
  return plan;
}

}  // namespace ci_driver::cli
