#include "caches.hpp"

#include "arrangement.hpp"
#include "ci_driver/base/files.hpp"
#include "variables.hpp"

namespace ci_driver::importer {
namespace {

bool is_cache(const Node& step) {
  return action_of(step) == "actions/cache";
}

/// The variable that moves a tool's own cache, by the cache's usual place.
std::string variable_for(const std::string& path) {
  const StringMap variables{
      {"~/.ccache", "CCACHE_DIR"},         {"~/.cache/ccache", "CCACHE_DIR"},
      {"~/.cache/sccache", "SCCACHE_DIR"}, {"~/.cache/pip", "PIP_CACHE_DIR"},
      {"~/.cache/uv", "UV_CACHE_DIR"},     {"~/.cache/pre-commit", "PRE_COMMIT_HOME"},
      {"~/.cache/huggingface", "HF_HOME"}, {"~/.cache/huggingface/hub", "HF_HUB_CACHE"},
      {"~/.npm", "npm_config_cache"}};
  return value_or(variables, join(words(path, "/"), "/"));
}

bool runs_on_a_miss(const Step& step, const std::string& id) {
  const Term hit = Term::at({"steps", id, "outputs", "cache-hit"});
  const Term condition = condition_in(step.node);
  return condition == Term::apply("!", {equals(hit, "true")}) ||
         condition == Term::apply("!", {hit});
}

/// A key's `hashFiles` patterns go to `key`, and its text to `salt`. Null if it has anything else.
Node key_and_salt(const Term& key) {
  Strings patterns;
  std::string salt;
  for (const Term& part : key.parts()) {
    if (!part.constant() &&
        (!part.applies("hashFiles") || !std::ranges::all_of(part.operands(), &Term::constant))) {
      return {};
    }
    salt += part.constant() ? part.constant()->text() : "";
    for (const Term& pattern : part.operands()) {
      patterns.push_back(pattern.constant()->text());
    }
  }
  Node node = Node::map_of({{"salt", salt}});
  if (!patterns.empty()) {
    node["key"] = compact(Node::list_of(patterns));
  }
  return node;
}

class StoreFinder {
public:
  StoreFinder(const Outline& outline, Steps& steps, std::size_t position, const Draft& draft)
      : m_outline(outline),
        m_steps(steps),
        m_position(position),
        m_draft(draft),
        m_id(member(steps[position].node, "id").text) {
    std::string path = known("path").as_template();
    path = trim(path.ends_with("/**") ? path.substr(0, path.size() - 3) : path);
    m_variable = variable_for(path);
    const std::string inside = path_in_workspace(Term::parse_value(path)).value_or(".");
    m_path = inside != "." && is_word(inside, "._/+-") ? inside : "";
  }

  std::optional<Store> take() && {
    const bool is_read =
        std::ranges::any_of(m_steps, [&](const Step& step) { return reads_id(step.node); });
    if (reads_id(member(m_outline.job.node, "outputs"))) {
      return std::nullopt;
    }
    return is_read ? as_cache() : as_folder();
  }

private:
  [[nodiscard]] Term known(std::string_view key) const {
    return Term::text_of({Variables(m_outline.job, m_steps)
                              .inlined(term_in(m_steps[m_position].with(key)), m_position)});
  }

  [[nodiscard]] bool reads_id(const Node& node) const {
    return !m_id.empty() && reads(node, "steps." + m_id);
  }

  /// A folder may lose any file, so it suits only a tool's own cache. It is outside the workspace,
  /// where neither an action nor a container that mounts the workspace finds it.
  [[nodiscard]] std::optional<Store> as_folder() const {
    const bool is_of_one_run =
        m_steps[m_position].with("restore-keys").is_null() &&
        (known("key").reads("github.sha") || known("key").reads("github.run_id"));
    const bool is_used_elsewhere = std::ranges::any_of(m_steps, [](const Step& step) {
      return role_of(step.node).kind == Role::Kind::unknown || has_word(step.script(), "docker") ||
             has_word(step.script(), "podman");
    });
    const std::string name =
        as_name(fs::path(m_path.empty() ? m_variable : m_path).filename().native());
    if (is_of_one_run || is_used_elsewhere || (m_variable.empty() && !contains(name, "cache"))) {
      return std::nullopt;
    }
    const std::string note =
        m_variable.empty() ? "" : fmt::format(", which its tool finds by {}", m_variable);
    return Store{
        .name = replace_all(name, "_", "-"),
        .definition = compact(Node::map_of(
            {m_variable.empty() ? std::pair("path", m_path) : std::pair("env", m_variable)})),
        .note =
            fmt::format("Its cache of `{}` is a lasting folder{}. That has no key, and holds 5G.",
                        trim(known("path").as_template()), note)};
  }

  /// A cache is built by a cell of its own, once for all events and cells.
  [[nodiscard]] static bool is_timeless(const Node& node) {
    return std::ranges::all_of(references_in(node), [](const Term& reference) {
      return reference.is_at("github.workspace") || reference.is_under("env");
    });
  }

  /// Another job may count on what this one saves in GitHub's cache.
  [[nodiscard]] bool is_restored_without_a_builder() const {
    return std::ranges::any_of(m_draft.jobs.all, [&](const Job& job) {
      return std::ranges::any_of(member(job.node, "steps").items, [&](const Node& step) {
        const std::string id = member(step, "id").text;
        return action_of(step).starts_with("actions/cache") &&
               contains(member(step, "with.path").text, m_path) &&
               (id.empty() || !reads(job.node, "steps." + id));
      });
    });
  }

  std::optional<Store> as_cache() {
    Store store{as_name(fs::path(m_path).filename().native()), Node::map_of({{"path", m_path}})};
    const Node key = key_and_salt(known("key"));
    if (m_path.empty() || key.is_null() || !is_timeless(member(m_outline.job.node, "env")) ||
        is_restored_without_a_builder()) {
      return std::nullopt;
    }
    Steps rest;
    bool is_past_other_work = false;
    for (std::size_t i = 0; i < m_steps.size(); ++i) {
      Step step = m_steps[i];
      const bool builds = runs_on_a_miss(step, m_id);
      if (builds) {
        step.node.erase("if");
        step.open = step.node;
      }
      const bool is_tool = role_of(step.node).kind == Role::Kind::tool && !is_past_other_work;
      if (reads_id(step.node) ||
          (builds &&
           (is_past_other_work || i < m_position || !step.is_run() ||
            contains(step.script(), "GITHUB_ENV") || contains(step.script(), "GITHUB_PATH")))) {
        return std::nullopt;
      }
      if (builds || is_tool) {
        step.part = builds ? Part::stages : Part::setup;
        store.builders.push_back(step);
      }
      is_past_other_work |= !builds && !is_tool && i != m_position;
      if (!builds) {
        rest.push_back(m_steps[i]);
      }
    }
    if (!std::ranges::all_of(store.builders,
                             [&](const Step& step) { return is_timeless(step.node); })) {
      return std::nullopt;
    }
    std::ranges::copy(key.entries, std::back_inserter(store.definition.entries));
    store.note = fmt::format(
        "`{}` is a cache, which a cell of its own builds. Its key covers its commands too, and an "
        "older entry is never a start.",
        m_path);
    m_steps = std::move(rest);
    return store;
  }

  const Outline& m_outline;
  Steps& m_steps;
  std::size_t m_position;
  const Draft& m_draft;
  std::string m_id;
  std::string m_variable;
  std::string m_path;  ///< Empty unless it is one plain path in the workspace.
};

}  // namespace

std::vector<Store> take_stores(const Outline& outline, Steps& steps, const Draft& draft) {
  std::vector<Store> stores;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Node& node = steps[i].node;
    if (!is_cache(node) || node.find("if") ||
        !std::ranges::all_of(names_of(member(node, "with").entries), [](const std::string& key) {
          return key == "path" || key == "key" || key == "restore-keys";
        })) {
      continue;
    }
    if (auto store = StoreFinder(outline, steps, i, draft).take()) {
      store->definition.layout.above = steps[i].node.layout.above;
      stores.push_back(std::move(*store));
      steps[i] = {.node = Node::map_of({}), .open = {}, .stands_for_need = true, .is_idle = true};
    }
  }
  return stores;
}

}  // namespace ci_driver::importer
