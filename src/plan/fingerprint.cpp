#include "ci_driver/plan/fingerprint.hpp"

#include <fmt/core.h>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/resolve.hpp"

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
             const matrix::EvalContext& eval_context, const StringMap& resolved_wheels,
             Strings* told = nullptr)
      : m_matrix(matrix),
        m_cell(cell),
        m_job(*cell.job),
        m_resolved_wheels(resolved_wheels),
        // One build of a cache serves every tier, though its platform's setup may ask for the tier.
        m_context(
            full_context(matrix, cell, m_job.is_cache() ? matrix::EvalContext() : eval_context)),
        m_hash{{}, told} {}

  Hasher hash() && {
    m_hash.add("fingerprint", "1").add("arch", m_cell.platform().arch);
    if (m_job.is_cache()) {
      add_cache();
    } else {
      add_job();
    }
    add_node("container", m_cell.platform().container);
    add_steps("platform setup", m_cell.platform().setup);
    add_steps("setup", m_job.setup);
    const matrix::ResolvedCell resolved = resolve(m_matrix, m_cell, m_context);
    add_unknowns(resolved.unknowns);
    add_map("env", resolved.env);
    for (const matrix::ResolvedStep& step : resolved.steps) {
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

  void add_checkout() {
    const matrix::Checkout& checkout = m_job.checkout;
    m_hash.add("checkout",
               fmt::format("{} {} {}", checkout.depth, checkout.submodules, checkout.lfs));
  }

  void add_cache() {
    m_hash.add("path", m_job.cache().path.value).add("salt", m_job.cache().salt);
    // Saying that it wants what it has always had costs a cache no build.
    const matrix::Checkout& checkout = m_job.checkout;
    if (checkout.depth != 1 || checkout.submodules != "false" || checkout.lfs) {
      add_checkout();
    }
  }

  void add_job() {
    const matrix::Platform& platform = m_cell.platform();
    add_checkout();
    m_hash.add("cell", m_cell.id)
        .add("gpu", fmt::format("{} {}", platform.gpu.value_or(""), platform.gpus))
        .add("shards", std::to_string(m_job.shards()))
        .add("environment", m_job.environment())
        .add("workflow", m_job.is_workflow_call() ? m_job.workflow_call().file.value : "");
    add_node("with", m_job.with());
    add_duration("timeout", m_job.timeout);
    add_list("output", m_cell.outputs);
    add_list("secret", values_of(m_job.secrets));
    add_map("permission", m_job.permissions);
    add_node("runs-on", m_job.runs_on());
    add_steps("after", m_job.after());
  }

  void add_steps(std::string_view name, const matrix::ActionSteps& steps) {
    for (yaml::Node step : steps) {
      step.erase("name");
      if (const yaml::Node* uses = step.find("uses")) {
        const auto pin = has(uses->text, '@') ? std::nullopt : find_pin(m_matrix, uses->text);
        const bool drops_pin = m_job.is_cache() && !uses->text.starts_with("docker://");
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
        add_referenced(part.expression);
      }
    }
    for (const yaml::Node& item : node.items) {
      add_node("item", item);
    }
    for (const yaml::Entry& entry : node.entries) {
      add_node(entry.name, entry.value);
    }
  }

  void add_referenced(const std::optional<expr::Expression>& expression) {
    if (expression) {
      for (const expr::Reference& reference : expression->references()) {
        m_hash.add("reads", to_json(reference.resolve(m_context)));
      }
    }
  }

  void add_unknowns(const std::vector<matrix::Unknown>& unknowns) {
    for (const auto& [source, reads] : unknowns) {
      add_list("reads", reads);
      m_hash.add("expression", source);
    }
  }

  void add_step(const matrix::ResolvedStep& step) {
    if (m_job.is_cache() && step.after_success == expr::Truth::no) {
      return;
    }
    const matrix::Limits& limits = step.limits;
    m_hash.add("step", limits.allow_failure.value_or(false) ? "may fail" : "");
    if (!m_job.is_cache()) {
      m_hash.add("name", join(step.names, "/"))
          .add("limits", fmt::format("{} {} {} {}", step.after_success != expr::Truth::no,
                                     step.after_failure != expr::Truth::no,
                                     limits.retries.value_or(0), limits.min_tests.value_or(1)));
      add_duration("timeout", limits.timeout);
      add_duration("idle-timeout", limits.idle_timeout);
    }
    add_unknowns(step.unknowns);
    for (const matrix::ResolvedCommand& command : step.commands) {
      m_hash.add("item", command.label);
      add_invocation(command.invocation);
      add_unknowns(command.unknowns);
    }
  }

  void add_invocation(const matrix::Invocation& invocation) {
    m_hash.add("run", invocation.script)
        .add("shell", invocation.shell.value_or(""))
        .add("dir", invocation.dir);
    add_map("env", invocation.env);
    if (m_job.is_cache()) {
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
    for (const matrix::Wheels& wheels : m_matrix.wheels_of(m_cell)) {
      m_hash.add("wheels", wheels.dir.value_or("")).add("python", wheels.python.value_or(""));
      add_list("package", wheels.packages);
      add_list("requirements", values_of(wheels.requirements.value_or(matrix::LocatedStrings())));
      if (const auto& source = wheels.github) {
        add_list("github", {source->repo, source->workflow, source->artifact, source->ref});
      }
      if (wheels.instead) {
        m_hash.add("instead", *wheels.instead);
      }
      if (m_resolved_wheels.contains(wheels.name)) {
        m_hash.add("pin", m_resolved_wheels.at(wheels.name));
      }
    }
    for (const matrix::Asset& asset : m_matrix.assets_of(m_cell)) {
      m_hash.add("asset", asset.path()).add("sha256", asset.sha256);
    }
  }

  const matrix::Matrix& m_matrix;
  const matrix::Cell& m_cell;
  const matrix::Job& m_job;
  const StringMap& m_resolved_wheels;
  expr::Context m_context;
  Ingredients m_hash;
};

}  // namespace

Strings fingerprints(const matrix::Matrix& matrix, const matrix::EvalContext& eval_context,
                     const InputSets& input_sets, const Strings& digests,
                     const StringMap& resolved_wheels) {
  Strings all;
  for (const matrix::Cell& cell : matrix.cells) {
    Hasher hash = Definition(matrix, cell, eval_context, resolved_wheels).hash();
    for (const std::size_t group : input_sets.of_cell(all.size())) {
      if (!digests[group].empty()) {
        hash.add("reads", digests[group]);
      }
    }
    for (const std::size_t need : cell.needs()) {
      hash.add("needs", all[need]);
    }
    all.push_back(hash.hex());
  }
  return all;
}

Strings explain_definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
                           const matrix::EvalContext& eval_context,
                           const StringMap& resolved_wheels) {
  Strings told;
  Definition(matrix, cell, eval_context, resolved_wheels, &told).hash();
  return told;
}

std::string cache_key(std::string_view cache, std::string_view fingerprint) {
  return fmt::format("{}{}-{}", k_cache_key_prefix, cache, fingerprint);
}

}  // namespace ci_driver::plan
