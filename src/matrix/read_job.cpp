#include <set>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

Checkout read_checkout(Reader& reader, const Node& node) {
  Checkout checkout;
  Fields fields(reader, node, "'checkout'", node.span);
  fields.read("depth", checkout.depth);
  if (const Node* submodules = fields.take("submodules")) {
    checkout.submodules =
        reader.one_of(*submodules, "choice", {"true", "false", "recursive"}).value_or("false");
  }
  fields.read("lfs", checkout.lfs);
  fields.finish();
  return checkout;
}

StringMap read_permissions(Reader& reader, const Node& node) {
  StringMap permissions;
  Fields fields(reader, node, "'permissions'", node.span);
  for (const std::string& scope : permission_scopes()) {
    if (const Node* level = fields.take(scope)) {
      permissions[scope] = reader.one_of(*level, "level", {"read", "write", "none"}).value_or("");
    }
  }
  fields.finish();
  return permissions;
}

void read_reuse(Reader& reader, const Node& node, StageJob& job) {
  if (!node.is_boolean()) {
    reader.read(node, job.reuse);
  } else {
    job.reuse = node.text == "true" ? StageJob().reuse : std::vector<Tier>();
  }
}

void read_when(Reader& reader, const Node& node, const Matrix& matrix, Job& job) {
  const Strings schedules = schedule_names(matrix.schedules);
  Strings choices = k_tiers.all();
  choices.emplace_back("git-tag");
  for (const std::string& name : schedules) {
    add_unique(choices, name);
  }
  job.when.clear();
  job.schedules.clear();
  job.runs_for_git_tag = false;
  for (const Node& item : Reader::items(node)) {
    const std::string choice = reader.one_of(item, "tier", choices).value_or("");
    if (has(schedules, choice)) {
      add_unique(job.schedules, choice);
    } else if (const auto tier = k_tiers.parse(choice)) {
      job.when.push_back(*tier);
    }
    job.runs_for_git_tag |= choice == "git-tag";
  }
  if (has(job.when, Tier::nightly)) {
    job.schedules.clear();
  } else if (!job.schedules.empty()) {
    job.when.push_back(Tier::nightly);
  }
}

/// The keys of every job. Those that are there replace what `job` has.
void read_selection(Reader& reader, Fields& fields, const Matrix& matrix, Job& job) {
  if (const Node* when = fields.take("when")) {
    read_when(reader, *when, matrix, job);
  }
  fields.read("if", job.condition, &Reader::read_condition);
  fields.read("tags", job.tags);
  fields.read("areas", job.areas);
  fields.read("needs", job.needs);
  fields.read("waits-for", job.waits_for);
  if (const Node* choice = fields.take("if-needs")) {
    reader.choose(*choice, "choice", k_if_needs, job.if_needs.value);
    job.if_needs.span = choice->span;
  }
  read_cell_setting(reader, fields, "allow-failure", job);
  fields.read("secrets", job.secrets);
  for (const auto& [name, span] : job.secrets) {
    reader.check_variable_name(name, span);
    if (name == "inherit") {
      reader.diagnostics.error(span, "secrets are not inherited", "list those that the job needs");
    }
  }
  if (const Node* permissions = fields.take("permissions")) {
    job.permissions = read_permissions(reader, *permissions);
  }
}

/// The keys that caches share with jobs.
void read_work(Reader& reader, Fields& fields, Job& job) {
  fields.read("stages", job.stages);
  fields.read("env", job.env, &Reader::merge_env);
  fields.read("setup", job.setup, &Reader::read_action_steps);
  read_cell_setting(reader, fields, "timeout", job);
  fields.read("not-inputs", job.not_inputs);
}

/// The keys that a platform may override.
void read_settings(Reader& reader, Fields& fields, const Matrix& matrix, Job& job) {
  read_work(reader, fields, job);
  read_selection(reader, fields, matrix, job);
  auto& own = std::get<StageJob>(job.kind);
  if (const Node* axes = fields.take("matrix")) {
    read_axes(reader, *axes, own);
  }
  fields.read("outputs", own.outputs);
  fields.read("environment", own.environment);
  read_cell_setting(reader, fields, "runs-on", job);
  if (const Node* checkout = fields.take("checkout")) {
    job.checkout = read_checkout(reader, *checkout);
  }
  read_cell_setting(reader, fields, "shards", job);
  if (const Node* reuse = fields.take("reuse")) {
    read_reuse(reader, *reuse, own);
  }
  fields.read("after", own.after, &Reader::read_action_steps);
}

/// An entry of a job's `platforms`.
struct Placement {
  LocatedString place;
  const Node* overrides;
  std::size_t position;
};

std::vector<Placement> read_placements(Reader& reader, const Node& node, const Matrix& matrix) {
  std::vector<Placement> placements;
  for (const Node& item : Reader::items(node)) {
    if (LocatedString place; !item.is_map() && reader.read(item, place)) {
      placements.push_back({place, nullptr, placements.size()});
    }
    for (const yaml::Entry& entry : item.entries) {
      placements.push_back({{entry.name, entry.name_span}, &entry.value, placements.size()});
    }
  }
  if (node.items.empty() && node.entries.empty() && (node.is_list() || node.is_map())) {
    reader.diagnostics.error(node.span, "'platforms' names none",
                             "use 'when: []' for a job that runs only when asked for");
  }
  for (const auto& [place, overrides, position] : placements) {
    if (std::ranges::none_of(matrix.platforms, [&place = place](const auto& platform) {
          return closeness(place.value, *platform) > 0;
        })) {
      reader.diagnostics.error(place.span, fmt::format("unknown platform '{}'", place.value),
                               suggest(place.value, place_names(matrix)));
    }
  }
  return placements;
}

/// `base` on `platform`, if any placement puts it there.
std::optional<Job> place(Reader& reader, const Matrix& matrix, const Job& base,
                         std::vector<Placement> placements,
                         const std::shared_ptr<const Platform>& platform) {
  const auto rank = [&](const Placement& entry) { return closeness(entry.place.value, *platform); };
  std::erase_if(placements, [&](const Placement& entry) { return rank(entry) == 0; });
  if (placements.empty()) {
    return std::nullopt;
  }
  // The closest last, so that it wins; equals in the file's order.
  std::ranges::sort(placements, {},
                    [&](const Placement& entry) { return std::pair(rank(entry), entry.position); });
  Job job = base;
  job.platform = platform;
  for (const auto& [where, overrides, position] : placements) {
    if (overrides) {
      Fields fields(reader, *overrides, fmt::format("the overrides for '{}'", where.value),
                    where.span);
      read_settings(reader, fields, matrix, job);
      fields.finish();
    }
  }
  return job;
}

/// For a job with no platform, so that the later passes still find it and check it.
std::shared_ptr<const Platform> nameless_platform() {
  return std::make_shared<const Platform>();
}

std::shared_ptr<const Platform> read_one_platform(Reader& reader, const Node& node,
                                                  const Matrix& matrix) {
  Strings names;
  for (const auto& platform : matrix.platforms) {
    names.push_back(platform->name);
  }
  const auto name = reader.one_of(node.items.size() == 1 ? node.items[0] : node, "platform", names);
  const auto found = std::ranges::find(matrix.platforms, name, &Platform::name);
  return found == matrix.platforms.end() ? nameless_platform() : *found;
}

void read_workflow_job(Reader& reader, Fields& fields, Job job, Matrix& matrix) {
  WorkflowCall& call = job.kind.emplace<WorkflowCall>();
  fields.read("workflow", call.file);
  std::string& file = call.file.value;
  if (!has(file, '@')) {  // Else it is in another repository.
    const fs::path given = fs::path(file).lexically_normal();
    const fs::path path = given.has_parent_path() ? given : ".github/workflows" / given;
    if (path.parent_path() != ".github/workflows" ||
        !has(Strings{".yml", ".yaml"}, path.extension())) {
      reader.diagnostics.error(
          call.file.span, "a workflow is a .yml file in .github/workflows",
          "one in another repository is OWNER/REPO/.github/workflows/FILE@COMMIT");
    }
    file = "./" + path.string();
  }
  if (const Node* with = fields.take("with")) {
    reader.entries(call.with = *with);
  }
  const Node* platform = fields.take("platforms");
  job.platform = platform ? read_one_platform(reader, *platform, matrix) : nameless_platform();
  read_selection(reader, fields, matrix, job);
  for (const char* key : {"stages", "env", "setup", "timeout", "matrix", "outputs", "runs-on",
                          "checkout", "shards", "reuse", "after", "environment", "not-inputs"}) {
    fields.forbid(key, "cannot be combined with 'workflow', whose file decides that");
  }
  fields.finish();
  matrix.jobs.push_back(std::make_shared<const Job>(std::move(job)));
}

Job job_named(const yaml::Entry& entry) {
  Job job;
  job.name = entry.name;
  job.span = entry.name_span;
  return job;
}

}  // namespace

void read_job(Reader& reader, const yaml::Entry& entry, Matrix& matrix) {
  Job base = job_named(entry);
  const std::string what = fmt::format("job '{}'", entry.name);
  Fields fields(reader, entry.value, what, entry.name_span);
  if (fields.take("workflow")) {
    read_workflow_job(reader, fields, std::move(base), matrix);
    return;
  }
  const Node* platforms = fields.take("platforms");
  read_settings(reader, fields, matrix, base);
  fields.forbid("with", "goes with 'workflow'");
  fields.finish();

  const std::vector<Placement> placements = platforms ? read_placements(reader, *platforms, matrix)
                                                      : std::vector{Placement{{"all"}, nullptr, 0}};
  std::vector<Job> placed;
  for (const auto& platform : matrix.platforms) {
    if (auto job = place(reader, matrix, base, placements, platform)) {
      placed.push_back(std::move(*job));
    }
  }
  if (placed.empty()) {
    placed.push_back(base);
    placed.back().platform = nameless_platform();
  }
  const bool has_any =
      std::ranges::any_of(placed, [](const Job& job) { return !job.stages.empty(); });
  for (Job& job : placed) {
    if (job.stages.empty() && !fields.has_typo_of("stages") && !fields.has_typo_of("workflow")) {
      reader.diagnostics.error(
          job.span, what + " has no stages" + (has_any ? " on " + job.platform->name : ""),
          "give it 'stages', or an existing reusable 'workflow'");
    }
    matrix.jobs.push_back(std::make_shared<const Job>(std::move(job)));
  }
}

void read_cache(Reader& reader, const yaml::Entry& entry, Matrix& matrix) {
  Job job = job_named(entry);
  job.when.clear();
  Cache& cache = job.kind.emplace<Cache>();
  const std::string what = fmt::format("cache '{}'", entry.name);
  Fields fields(reader, entry.value, what, entry.name_span);
  if (const Node* path = fields.require("path"); path && reader.read(*path, cache.path)) {
    const auto why = has_wildcard(path->text) ? "it takes no wildcard" : why_not_inside(path->text);
    if (why) {
      reader.diagnostics.error(path->span,
                               fmt::format("'{}' cannot be a cache's path: {}", path->text, *why));
    }
    cache.path.value = join(words(fs::path(path->text).lexically_normal().native(), "/"), "/");
  }
  fields.read("key", cache.key);
  fields.read("salt", cache.salt);
  const Node* home = fields.take("platform");
  cache.anywhere = home == nullptr;
  fields.read("needs", job.needs);
  read_work(reader, fields, job);
  if (const Node* checkout = fields.take("checkout")) {
    job.checkout = read_checkout(reader, *checkout);
    cache.chooses_checkout = true;
  }
  fields.finish();
  if (job.stages.empty() && !fields.has_typo_of("stages")) {
    reader.diagnostics.error(job.span, what + " has no stages", "they are what builds a miss");
  }
  auto platforms = matrix.platforms;
  if (home) {
    platforms = {read_one_platform(reader, *home, matrix)};
  }
  for (const auto& platform : platforms) {
    job.platform = platform;
    matrix.jobs.push_back(std::make_shared<const Job>(job));
  }
}

}  // namespace ci_driver::matrix
