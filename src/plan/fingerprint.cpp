#include "ci_driver/plan/fingerprint.hpp"

#include <fmt/core.h>

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::plan {
namespace {

/// A Hasher that can also say what it was given.
struct Ingredients {
  Hasher hasher;
  Strings* told;

  Ingredients& add(std::string_view name, std::string_view value) {
    hasher.add(name, value);
    if (told && !value.empty() && name != "size") {
      told->push_back(fmt::format("{}: {}", name, trim_end(value)));
    }
    return *this;
  }
};

/// Hashes one cell's definition. For a cache it leaves out all that cannot alter the files built:
/// a new key costs hours.
class Definition {
public:
  Definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
             const matrix::Situation& situation, const StringMap& pins, Strings* told = nullptr)
      : m_matrix(matrix),
        m_cell(cell),
        m_job(*cell.job),
        m_situation(situation),
        m_pins(pins),
        m_context(full_context(matrix, cell, situation)),
        m_hash{{}, told} {}

  Hasher hash() && {
    m_hash.add("fingerprint", "1").add("arch", m_cell.platform().arch);
    if (m_job.cache) {
      m_hash.add("path", m_job.cache->path.value).add("salt", m_job.cache->salt);
    } else {
      add_job();
    }
    add_node("container", m_cell.platform().container);
    add_steps("setup", m_job.setup);
    StringMap env;
    for (const auto& variable : env_of(m_matrix, m_cell)) {
      env[variable.name] = matrix::render(variable.value, m_context);
      add_if_opaque(variable.value, m_context, false);
    }
    add_map("env", env);
    for (const matrix::Step& step : steps_of(m_matrix, m_cell)) {
      add_step(step);
    }
    add_supplies();
    return std::move(m_hash.hasher);
  }

private:
  void add_list(std::string_view name, const Strings& values) {
    for (const std::string& value : values) {
      m_hash.add(name, value);
    }
  }

  void add_map(std::string_view name, const StringMap& map) {
    for (const auto& [key, value] : map) {
      m_hash.add(name, key).add("is", value);
    }
  }

  void add_duration(std::string_view name, const std::optional<Duration>& duration) {
    m_hash.add(name, duration ? fmt::format("{}", duration->count()) : "");
  }

  void add_job() {
    const matrix::Platform& platform = m_cell.platform();
    const matrix::Checkout& checkout = m_job.checkout;
    m_hash.add("cell", m_cell.id)
        .add("gpu", fmt::format("{} {}", platform.gpu.value_or(""), platform.gpus))
        .add("shards", std::to_string(m_job.shards))
        .add("checkout", fmt::format("{} {} {}", checkout.depth, checkout.submodules, checkout.lfs))
        .add("environment", m_job.environment)
        .add("workflow", m_job.workflow ? m_job.workflow->value : "");
    add_node("with", m_job.with);
    add_duration("timeout", m_job.timeout);
    add_list("output", m_cell.outputs);
    add_list("secret", values_of(m_job.secrets));
    add_map("permission", m_job.permissions);
    add_steps("platform setup", platform.setup);
    add_steps("after", m_job.after);
  }

  void add_steps(std::string_view name, const matrix::ActionSteps& steps) {
    for (yaml::Node step : steps) {
      step.erase("name");
      if (const yaml::Node* uses = step.find("uses")) {
        const auto pin = has(uses->text, '@') ? std::nullopt : find_pin(m_matrix, uses->text);
        const bool drops_pin = m_job.cache && !uses->text.starts_with("docker://");
        step["uses"].text = drops_pin ? uses->text.substr(0, uses->text.find('@'))
                                      : uses->text + (pin ? "@" + pin->commit : "");
      }
      add_node(name, step);
    }
  }

  void add_node(std::string_view name, const yaml::Node& node) {
    m_hash.add(name, node.text)
        .add("size", std::to_string(node.items.size() + node.entries.size()));
    if (node.is_scalar() && (name == "if" || contains(node.text, "${{"))) {
      const expr::Template text = matrix::parse_passed_through(node.text, name == "if");
      for (const auto& part : text.parts()) {
        add_referenced(part.expression, m_context);
      }
    }
    for (const yaml::Node& item : node.items) {
      add_node("item", item);
    }
    for (const yaml::Entry& entry : node.entries) {
      add_node(entry.name, entry.value);
    }
  }

  void add_referenced(const std::optional<expr::Expression>& expression,
                      const expr::Context& context) {
    for (const expr::Reference& reference :
         expression ? expression->references() : std::vector<expr::Reference>()) {
      m_hash.add("reads", to_json(reference.resolve(context)));
    }
  }

  /// An expression over a path that is only a placeholder here may take another branch when it
  /// runs, so its result does not stand for it.
  void add_if_opaque(const matrix::Text& text, const expr::Context& context, bool over_files) {
    const auto is_placeholder = [&](const expr::Reference& reference) {
      const std::string value = to_json(reference.resolve(context));
      return contains(value, m_situation.workspace) || contains(value, m_situation.scratch) ||
             contains(value, m_situation.venv) || contains(value, m_situation.temp);
    };
    for (const auto& [literal, expression, offset] : text.value.parts()) {
      if (expression && !expression->is_reference() &&
          (over_files || std::ranges::any_of(expression->references(), is_placeholder))) {
        add_referenced(expression, context);
        m_hash.add("expression", trim(expression->source()));
      }
    }
  }

  void add_step(const matrix::Step& step) {
    const bool after_success = step.applies(m_context);
    const bool after_failure = step.applies({m_context.names, true});
    if (!after_success && (!after_failure || m_job.cache)) {
      return;
    }
    const matrix::Limits limits = step.limits();
    m_hash.add("step", limits.allow_failure.value_or(false) ? "may fail" : "");
    if (!m_job.cache) {
      m_hash.add("name", join(step.names(m_context), "/"))
          .add("limits", fmt::format("{} {} {} {}", after_success, after_failure,
                                     limits.retries.value_or(0), limits.min_tests.value_or(1)));
      add_duration("timeout", limits.timeout);
      add_duration("idle-timeout", limits.idle_timeout);
    }
    const auto lists = step.each(m_context);
    const bool over_files =
        std::ranges::any_of(lists, [](const auto& list) { return !list.patterns().empty(); });
    for (const matrix::Item& item : matrix::combine(lists)) {
      const expr::Context context = item.in(m_context);
      m_hash.add("item", item.label);
      add_invocation(step.invocation(context));
      step.for_each_text(context, [&](const matrix::Text& text, const expr::Context& inner) {
        add_if_opaque(text, inner, over_files);
      });
    }
  }

  void add_invocation(const matrix::Invocation& invocation) {
    m_hash.add("run", invocation.script)
        .add("shell", invocation.shell.value_or(""))
        .add("dir", invocation.dir);
    add_map("env", invocation.env);
    if (m_job.cache) {
      return;
    }
    add_list("junit", invocation.junit);
    add_list("coverage", invocation.coverage);
    const auto limit = [](std::optional<double> number) {
      return number ? fmt::format("{}", *number) : "";
    };
    for (const matrix::Measure& measure : invocation.measures) {
      add_list("metric", {measure.name, matrix::k_metric_sources(measure.from), measure.subject,
                          measure.unit, limit(measure.min), limit(measure.max)});
    }
  }

  void add_supplies() {
    for (const std::string& name : m_cell.wheels) {
      const matrix::Wheels& wheels = *find_named(m_matrix.wheels, name);
      m_hash.add("wheels", wheels.dir.value_or("")).add("python", wheels.python.value_or(""));
      add_list("package", wheels.packages);
      add_list("requirements", values_of(wheels.requirements.value_or(matrix::Words())));
      if (const auto& source = wheels.github) {
        add_list("github", {source->repo, source->workflow, source->artifact, source->ref});
      }
      if (wheels.instead) {
        m_hash.add("instead", *wheels.instead);
      }
      if (m_pins.contains(name)) {
        m_hash.add("pin", m_pins.at(name));
      }
    }
    for (const std::string& name : m_cell.assets) {
      const matrix::Asset& asset = *find_named(m_matrix.assets, name);
      m_hash.add("asset", asset.path()).add("sha256", asset.sha256);
    }
  }

  const matrix::Matrix& m_matrix;
  const matrix::Cell& m_cell;
  const matrix::Job& m_job;
  const matrix::Situation& m_situation;
  const StringMap& m_pins;
  expr::Context m_context;
  Ingredients m_hash;
};

}  // namespace

Strings fingerprints(const matrix::Matrix& matrix, const matrix::Situation& situation,
                     const Reads& reads, const Strings& digests, const StringMap& pins) {
  Strings all;
  for (const matrix::Cell& cell : matrix.cells) {
    Hasher hash = Definition(matrix, cell, situation, pins).hash();
    for (const std::size_t zone : reads.of_cell(all.size())) {
      hash.add("reads", digests[zone]);
    }
    for (const std::size_t need : cell.needs) {
      hash.add("needs", all[need]);
    }
    all.push_back(hash.hex());
  }
  return all;
}

Strings explain_definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
                           const matrix::Situation& situation, const StringMap& pins) {
  Strings told;
  Definition(matrix, cell, situation, pins, &told).hash();
  return told;
}

std::string cache_key(std::string_view cache, std::string_view fingerprint) {
  return fmt::format("{}{}-{}", k_cache_key_prefix, cache, fingerprint);
}

}  // namespace ci_driver::plan
