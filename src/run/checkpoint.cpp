#include "checkpoint.hpp"

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"

namespace ci_driver::run {
namespace {

constexpr int k_checkpoint_schema = 1;

/// Variables and paths may hold any bytes, which JSON's texts cannot. CBOR's can.
using Document = nlohmann::json;

Document record_to_document(const StageRecord& record) {
  return {{"name", record.name},
          {"done", record.is_done},
          {"secret", record.has_secret},
          {"run_started", record.run_started},
          {"started", record.started},
          {"ended", record.ended},
          {"variables", record.exports.variables},
          {"folders", record.exports.folders},
          {"outputs", record.exports.outputs},
          {"definition", record.definition},
          {"sources", record.sources},
          {"made", record.made}};
}

StageRecord record_from_document(const Document& document) {
  return {.name = document.at("name"),
          .is_done = document.at("done"),
          .has_secret = document.at("secret"),
          .run_started = document.at("run_started"),
          .started = document.at("started"),
          .ended = document.at("ended"),
          .exports = {document.at("variables"), document.at("folders"), document.at("outputs")},
          .definition = document.at("definition"),
          .sources = document.at("sources"),
          .made = document.at("made")};
}

Checkpoint checkpoint_from_document(const Document& document) {
  Checkpoint checkpoint{.started = document.at("started"),
                        .setting = document.at("setting"),
                        .wheels = document.at("wheels"),
                        .needs = document.at("needs"),
                        .copied_sources = document.at("copied_sources")};
  for (const Document& package : document.at("packages")) {
    checkpoint.packages.push_back({package.at(0), package.at(1), package.at(2)});
  }
  for (const Document& stage : document.at("stages")) {
    checkpoint.stages.emplace(stage.at(0).get<std::size_t>(), record_from_document(stage.at(1)));
  }
  return checkpoint;
}

}  // namespace

const StageRecord* Checkpoint::find(std::size_t position) const {
  const auto found = stages.find(position);
  return found == stages.end() ? nullptr : &found->second;
}

std::optional<Checkpoint> read_checkpoint(const fs::path& file) {
  try {
    const Document document = Document::from_cbor(try_read_file(file).value_or(""));
    if (document.at("schema") == k_checkpoint_schema) {
      return checkpoint_from_document(document);
    }
  } catch (const Document::exception& error) {
    log::debug("{} cannot be used: {}", file.string(), error.what());
  }
  return std::nullopt;
}

void write_checkpoint(const fs::path& file, const Checkpoint& checkpoint) {
  Document document{{"schema", k_checkpoint_schema}, {"started", checkpoint.started},
                    {"setting", checkpoint.setting}, {"wheels", checkpoint.wheels},
                    {"needs", checkpoint.needs},     {"copied_sources", checkpoint.copied_sources},
                    {"packages", Document::array()}, {"stages", Document::array()}};
  for (const auto& [name, version, sha256] : checkpoint.packages) {
    document["packages"].push_back(Document::array({name, version, sha256}));
  }
  for (const auto& [position, record] : checkpoint.stages) {
    document["stages"].push_back(Document::array({position, record_to_document(record)}));
  }
  std::string bytes;
  Document::to_cbor(document, bytes);
  write_file(file, bytes, Durability::checked_by_digest);
}

}  // namespace ci_driver::run
