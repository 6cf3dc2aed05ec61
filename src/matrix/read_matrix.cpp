#include <set>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "passes.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

void read_version(Reader& reader, const Node& node) {
  if (node.text != "1") {
    reader.wrong_type(node, "version 1", "a later version needs a later ci-driver");
  }
}

void check_driver_source(Reader& reader, const Node& node, const Driver& driver) {
  const auto why_not_a_path =
      driver.kind == Driver::Kind::file ? why_not_inside(driver.source) : std::nullopt;
  const bool is_pinned = (contains(driver.source, "==") && !has(driver.source, '*')) ||
                         contains(driver.source, ".whl");
  if (why_not_a_path) {
    reader.wrong_type(node, "a path in the repository", *why_not_a_path);
  } else if (driver.kind == Driver::Kind::pip && !is_pinned) {
    reader.wrong_type(
        node, "a pinned requirement",
        "write NAME==VERSION or a wheel's URL; to build from a repository, use 'git'");
  } else if (contains(driver.source, "${{")) {
    reader.wrong_type(node, "text with no expression");
  }
}

void read_driver(Reader& reader, const Node& node, Driver& driver) {
  driver.span = node.span;
  if (node.is_scalar()) {
    if (node.text != "installed") {
      reader.wrong_type(node, "'installed' or a map",
                        "a map takes 'file', 'url' with 'sha256', 'pip', or 'git' with 'ref'");
    }
    return;
  }
  using Kind = Driver::Kind;
  Fields fields(reader, node, "'driver'", node.span);
  for (const Kind kind : {Kind::file, Kind::url, Kind::pip, Kind::git}) {
    const Node* source = fields.take(k_driver_kinds.spellings.at(static_cast<std::size_t>(kind)));
    if (source && driver.kind != Kind::installed) {
      reader.diagnostics.error(source->span, "'driver' has more than one source");
    } else if (source && reader.read(*source, driver.source)) {
      driver.kind = kind;
      check_driver_source(reader, *source, driver);
    }
  }
  driver.kind == Kind::url ? fields.require("sha256", driver.sha256)
                           : fields.forbid("sha256", "goes with 'url'");
  driver.kind == Kind::git ? fields.require("ref", driver.ref)
                           : fields.forbid("ref", "goes with 'git'");
  if (!driver.sha256.empty() && !is_hex(driver.sha256, 64)) {
    reader.wrong_type(*node.find("sha256"), "64 hex digits");
  }
  fields.read("runs-on", driver.runs_on, &Reader::read_runs_on);
  fields.finish();
}

bool has_coverage(const Matrix& matrix, const std::vector<Stage>& stages,
                  std::set<std::string>& seen_recipes) {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    if (!stage.coverage.empty() || !stage.recipe) {
      return !stage.coverage.empty();
    }
    // An unknown recipe is an error of its own, and gets the benefit of the doubt here.
    const Recipe* recipe = find_named(matrix.recipes, stage.recipe->value);
    return !recipe || (seen_recipes.insert(recipe->name).second &&
                       has_coverage(matrix, recipe->stages, seen_recipes));
  });
}

/// Settings that are good by themselves, but cannot work with the rest.
void check_settings(const Node& root, const Matrix& matrix, Diagnostics& diagnostics) {
  const bool is_one_binary =
      matrix.driver.kind != Driver::Kind::installed && matrix.driver.kind != Driver::Kind::pip;
  if (is_one_binary && std::ranges::any_of(matrix.platforms, [&](const auto& platform) {
        return platform->arch != matrix.platforms.front()->arch;
      })) {
    diagnostics.warning(matrix.driver.span,
                        "this gives one binary to platforms of several architectures",
                        "use 'pip', or 'installed'");
  }
  std::set<std::string> seen_recipes;
  if (!matrix.coverage.empty() && std::ranges::none_of(matrix.jobs, [&](const auto& job) {
        return has_coverage(matrix, job->stages, seen_recipes);
      })) {
    diagnostics.error(root.find("coverage")->span,
                      "no stage has 'coverage', so these thresholds could never fail");
  }
}

void read_pins(Reader& reader, const Node& node, std::vector<Named<Pin>>& pins) {
  for (const yaml::Entry& entry : reader.entries(node)) {
    if (std::ranges::count(entry.name, '/') != 1) {
      reader.diagnostics.error(entry.name_span, fmt::format("'{}' is not OWNER/REPO", entry.name));
    }
    if (!is_hex(entry.value.text, 40)) {
      reader.wrong_type(entry.value, "a commit of 40 hex digits",
                        "a tag can be moved; name the version in a comment after the commit");
    }
    pins.push_back({entry.name, entry.name_span, {entry.value.text, entry.value.comment}});
  }
}

void read_store(Reader& reader, const Node& node, std::string& store) {
  if (reader.read(node, store) && !is_store_address(store)) {
    reader.wrong_type(node, "'github', an s3:// or https:// URL, or an absolute folder",
                      "a bucket is s3://BUCKET/PREFIX, and may end in ?endpoint=URL&region=NAME");
  }
}

void read_coverage(Reader& reader, const Node& node, Matrix& matrix) {
  Fields fields(reader, node, "'coverage'", node.span);
  for (const char* figure : k_coverage_figures) {
    if (const Node* least = fields.take(figure)) {
      const auto percent = parse_decimal(
          least->text.substr(0, least->text.size() - (least->text.ends_with('%') ? 1 : 0)));
      if (!percent || *percent < 0 || *percent > 100) {
        reader.wrong_type(*least, "a percentage from 0 to 100");
      } else if (*percent > 0 && *percent < 1 && !least->text.ends_with('%')) {
        reader.diagnostics.warning(
            least->span, fmt::format("this asks for {}%", least->text),
            fmt::format("write {:.4g}, or {}% if that is meant", *percent * 100, least->text));
      }
      matrix.coverage[figure] = percent.value_or(0);
    }
  }
  fields.finish();
}

void read_trailers(Reader& reader, const Node& node, Matrix& matrix) {
  Fields fields(reader, node, "'trailers'", node.span);
  if (const Node* unknown = fields.take("unknown")) {
    matrix.unknown_trailers_warn = reader.one_of(*unknown, "choice", {"error", "warn"}) == "warn";
  }
  fields.finish();
}

Rule read_rule(Reader& reader, const Node& node, std::size_t number) {
  Rule rule;
  const std::string unnamed = fmt::format("#{}", number);
  rule.name = unnamed;
  Fields fields(reader, node, "a rule", node.span);
  fields.read("name", rule.name);
  rule.title =
      rule.name == unnamed ? fmt::format("rule {}", number) : fmt::format("rule '{}'", rule.name);
  fields.read("if", rule.condition, &Reader::read_condition);
  fields.read("paths", rule.paths);
  fields.read("add", rule.add);
  fields.read("remove", rule.remove);
  fields.finish();
  const auto lacks = [&](const char* key) { return !node.find(key) && !fields.has_typo_of(key); };
  if (node.is_map() && lacks("add") && lacks("remove")) {
    reader.diagnostics.error(node.span, "a rule needs 'add' or 'remove'");
  }
  return rule;
}

/// A recipe of the user's hides a built-in one of the same name.
void add_built_in_recipes(Reader& reader, Matrix& matrix) {
  for (const Embedded& file : embedded_templates()) {
    const fs::path path = file.path;
    if (path.parent_path() == "recipes" && !find_named(matrix.recipes, path.stem().native())) {
      const Node root = yaml::parse_template(file.path);
      matrix.recipes.push_back(read_recipe(reader, path.stem(), root.span, root));
      matrix.recipes.back().is_built_in = true;
    }
  }
}

void read_settings(Reader& reader, Fields& fields, Matrix& matrix) {
  if (const Node* version = fields.require("version")) {
    read_version(reader, *version);
  }
  fields.read("name", matrix.name);
  if (const Node* id = fields.take("id"); id && reader.read(*id, matrix.id)) {
    reader.check_name(matrix.id, id->span);
  }
  if (const Node* branches = fields.take("branches");
      branches && reader.read(*branches, matrix.branches) && matrix.branches.empty()) {
    reader.diagnostics.error(branches->span, "'branches' names none");
  }
  if (const Node* tags = fields.take("git-tags")) {
    read_git_tags(reader, *tags, matrix.git_tags);
  }
  if (const Node* nightly = fields.take("nightly")) {
    matrix.schedules = read_schedules(reader, *nightly);
  }
  if (const Node* params = fields.take("params")) {
    matrix.params = read_params(reader, *params);
  }
  fields.read("values", matrix.values);
  if (const Node* driver = fields.take("driver")) {
    read_driver(reader, *driver, matrix.driver);
  }
  if (const Node* actions = fields.take("actions")) {
    read_pins(reader, *actions, matrix.actions);
  }
  if (const Node* store = fields.take("store")) {
    read_store(reader, *store, matrix.store);
  }
  if (const Node* trailers = fields.take("trailers")) {
    read_trailers(reader, *trailers, matrix);
  }
  fields.read("reuse-for", matrix.reuse_for);
  fields.read("keep-history", matrix.keep_history);
  if (const Node* coverage = fields.take("coverage")) {
    read_coverage(reader, *coverage, matrix);
  }
  fields.read("block-merge", matrix.block_merge);
  fields.read("env", matrix.env, &Reader::merge_env);
  fields.read("ignore", matrix.ignore);
  fields.read("areas", matrix.areas);
}

}  // namespace

Matrix read_matrix(const Node& root, Diagnostics& diagnostics) {
  Matrix matrix;
  Reader reader(diagnostics);
  Fields fields(reader, root, "the matrix", root.span);
  read_settings(reader, fields, matrix);

  const auto section = [&](std::string_view key, bool required = false) {
    const Node* node = required ? fields.require(key) : fields.take(key);
    if (node && required && node->entries.empty() && (node->is_map() || node->is_null())) {
      diagnostics.error(node->span, fmt::format("'{}' is empty", key));
    }
    return node ? std::span(reader.entries(*node)) : std::span<const yaml::Entry>();
  };
  for (const yaml::Entry& entry : section("platforms", true)) {
    matrix.platforms.push_back(std::make_shared<const Platform>(read_platform(reader, entry)));
  }
  for (const yaml::Entry& entry : section("caches")) {
    read_cache(reader, entry, matrix);
  }
  for (const yaml::Entry& entry : section("wheels")) {
    matrix.wheels.push_back(read_wheels(reader, entry));
  }
  for (const yaml::Entry& entry : section("assets")) {
    matrix.assets.push_back(read_asset(reader, entry));
  }
  for (const yaml::Entry& entry : section("folders")) {
    matrix.folders.push_back(read_folder(reader, entry));
  }
  for (const yaml::Entry& entry : section("recipes")) {
    matrix.recipes.push_back(read_recipe(reader, entry.name, entry.name_span, entry.value));
  }
  add_built_in_recipes(reader, matrix);
  for (const yaml::Entry& entry : section("jobs", true)) {
    read_job(reader, entry, matrix);
  }
  if (const Node* rules = fields.take("rules"); rules && !rules->is_null()) {
    for (const Node& rule : Reader::items(*rules)) {
      matrix.rules.push_back(read_rule(reader, rule, matrix.rules.size() + 1));
    }
  }
  if (const Node* entries = fields.take("quarantine"); entries && !entries->is_null()) {
    for (const Node& entry : Reader::items(*entries)) {
      matrix.quarantine.push_back(read_quarantine_entry(reader, entry, matrix));
    }
  }
  fields.finish();
  check_settings(root, matrix, diagnostics);
  return matrix;
}

}  // namespace ci_driver::matrix
