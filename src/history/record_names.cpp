#include "record_names.hpp"

#include <random>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/store/entry.hpp"

namespace ci_driver::history {

std::string pass_record(std::string_view fingerprint) {
  return fmt::format("pass-{}", fingerprint);
}

std::string outputs_record(std::string_view fingerprint) {
  return fmt::format("outputs-{}", fingerprint);
}

std::string failure_record(std::string_view fingerprint) {
  return fmt::format("failure-{}", fingerprint);
}

std::string marker_record(std::string_view fingerprint) {
  return fmt::format("running-{}", fingerprint);
}

std::string learnt_record_name(std::string_view project) {
  return fmt::format("{}{:.16}", store::k_learnt_prefix, sha256(project));
}

std::string artifact_name(const std::string& record, const std::string& scope) {
  return record + "-" + store::path_word(scope);
}

std::string excused_artifact(const std::string& record) {
  return fmt::format("{}-{}", record, k_excused_note);
}

std::string new_record_id() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}", source(), source(), source());
}

std::string id_of(const Record& record) {
  return value_or(record.notes, k_id_note, fmt::format("{:.6f}", record.saved));
}

std::string digest_of_variables(const StringMap& variables) {
  Hasher hash;
  for (const auto& [name, value] : variables) {
    hash.add(name, value);
  }
  return hash.hex();
}

Strings names_of_variables(const StringMap& variables) {
  Strings names;
  for (const auto& [name, value] : variables) {
    names.push_back(name);
  }
  return names;
}

}  // namespace ci_driver::history
