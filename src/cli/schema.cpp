#include "ci_driver/yaml/json.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "session.hpp"

namespace ci_driver::cli {

int execute(const Session& session, const SchemaOptions& /*options*/) {
  Json schema = json_of(yaml::parse_template("schema.yaml"), yaml::Scalars::typed);
  schema.erase("shapes");
  session.print(pretty(schema));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
