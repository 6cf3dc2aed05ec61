#include "bundle_artifacts.hpp"

#include "ci_driver/base/json.hpp"
#include "scope_folder.hpp"

namespace ci_driver::history {
namespace {

constexpr int k_bundle_schema = 1;
constexpr std::string_view k_manifest_file = "bundle.json";

std::string artifact_name_of(const Sources& sources, BundleKind kind, const std::string& scope) {
  return sources.matrix_id + "-" + bundle_name(kind, scope);
}

}  // namespace

std::string bundle_name(BundleKind kind, const std::string& scope) {
  return (kind == BundleKind::fold ? "history-fold-" : "history-") + store::path_word(scope);
}

bool is_bundle(const github::Artifact& artifact, const Sources& sources, const std::string& scope) {
  return artifact.name == artifact_name_of(sources, BundleKind::run, scope) ||
         artifact.name == artifact_name_of(sources, BundleKind::fold, scope);
}

std::vector<github::Artifact> list_bundles(const Sources& sources, BundleKind kind,
                                           const std::string& scope, double since,
                                           std::size_t most) {
  const auto is_trusted = [&](const github::Artifact& artifact) {
    return !artifact.is_expired && !artifact.is_from_fork && "branch/" + artifact.branch == scope;
  };
  return artifacts_named(*sources.rest, artifact_name_of(sources, kind, scope), is_trusted, since,
                         most);
}

void write_manifest(const fs::path& folder, const std::vector<std::uint64_t>& folded) {
  write_file(folder / k_manifest_file, pretty({{"schema", k_bundle_schema}, {"folds", folded}}),
             Durability::checked_by_digest);
}

std::vector<std::uint64_t> import_bundle(const Sources& sources, const github::Artifact& artifact,
                                         const fs::path& folder) {
  const TemporaryFolder downloads;
  const fs::path bundle = downloads / "bundle";
  fetch_artifact(*sources.rest, artifact, bundle, false);
  auto folded = read_versioned(
      try_read_file(bundle / k_manifest_file, k_mebibyte).value_or(""), k_bundle_schema,
      fmt::format("the artifact '{}' of run {}", artifact.name, artifact.run),
      [](const Json& manifest) { return manifest.at("folds").get<std::vector<std::uint64_t>>(); });
  copy_history(bundle, folder);
  return folded;
}

}  // namespace ci_driver::history
