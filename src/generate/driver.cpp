// The steps that put ci-driver on a runner's PATH.

#include "ci_driver/yaml/parse.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

std::vector<Node> steps_named(const char* name) {
  return yaml::parse_template("workflows/driver.yaml")[name].items;
}

/// The variables that say where it comes from.
void fill_source(Node& step, const matrix::Driver& driver) {
  const StringMap values{{"SOURCE", driver.source}, {"SHA256", driver.sha256}, {"REF", driver.ref}};
  if (step.find("env")) {
    for (yaml::Entry& variable : step["env"].entries) {
      variable.value =
          variable.value.is_null() ? Node::of(value_or(values, variable.name)) : variable.value;
    }
  }
  if (step.find("run") && contains(step["run"].text, "GITHUB_PATH")) {
    step["run"].comment = "zizmor: ignore[github-env] the folder is our own";
  }
}

}  // namespace

std::vector<Node> driver_steps(const matrix::Driver& driver, bool is_first_job) {
  using Kind = matrix::Driver::Kind;
  if (driver.kind == Kind::installed) {
    return {};
  }
  const bool comes_from_first_job = driver.kind == Kind::git && !is_first_job;
  std::vector<Node> steps = steps_named(
      comes_from_first_job ? "git-from-first-job" : matrix::k_driver_kinds(driver.kind).c_str());
  for (Node& step : steps) {
    fill_source(step, driver);
  }
  return steps;
}

void fill_hosted_job(Node& job, const matrix::Matrix& matrix, bool is_first_job) {
  if (!matrix.driver.runs_on.is_null()) {
    job["runs-on"] = translate(matrix.driver.runs_on, {{}, ""});
  }
  if (is_first_job && matrix.driver.kind == matrix::Driver::Kind::git) {
    job["timeout-minutes"] = Node::literal("45");
  }
  insert_steps(job, "driver", driver_steps(matrix.driver, is_first_job));
}

}  // namespace ci_driver::generate
