#include "checkpoint.hpp"

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::run {
namespace {

constexpr int k_checkpoint_schema = 1;

/// Unlike `Json`, it finds a key among thousands at once.
using Document = nlohmann::json;

// Variables and paths may hold any bytes, and JSON holds only UTF-8. So every text in the file has
// its stray bytes, and its backslashes, spelled `\xNN`.

std::string escape_bytes(std::string_view text) {
  return valid_utf8(replace_all(text, "\\", "\\x5c"));
}

std::string unescape_bytes(std::string_view text) {
  constexpr std::size_t escape_size = 4;
  std::string bytes;
  for (std::size_t at = 0;
       (at = text.find('\\')) < text.size() && at + escape_size <= text.size();) {
    bytes += text.substr(0, at);
    bytes += static_cast<char>(parse_unsigned(text.substr(at + 2, 2), 16).value_or(0));
    text.remove_prefix(at + escape_size);
  }
  return bytes += text;
}

Document with_texts(const Document& document, std::string (*convert)(std::string_view)) {
  if (document.is_string()) {
    return convert(document.get_ref<const std::string&>());
  }
  if (!document.is_structured()) {
    return document;
  }
  Document converted(document.type());
  for (const auto& [key, value] : document.items()) {
    (document.is_array() ? converted.emplace_back() : converted[convert(key)]) =
        with_texts(value, convert);
  }
  return converted;
}

Document record_to_document(const StageRecord& record) {
  return {{"name", record.name},
          {"done", record.is_done},
          {"failed", record.has_failed},
          {"secret", record.has_secret},
          {"run_started", record.run_started},
          {"started", record.started},
          {"ended", record.ended},
          {"variables", record.exports.variables},
          {"folders", record.exports.folders},
          {"outputs", record.exports.outputs},
          {"definition", record.definition},
          {"sources", record.sources},
          {"made", record.made},
          {"made_digests", record.made_digests},
          {"made_stems", record.made_stems},
          {"traced", record.is_traced}};
}

StageRecord record_from_document(const Document& document) {
  return {.name = document.at("name"),
          .is_done = document.at("done"),
          .has_failed = document.value("failed", false),
          .has_secret = document.at("secret"),
          .run_started = document.at("run_started"),
          .started = document.at("started"),
          .ended = document.at("ended"),
          .exports = {document.at("variables"), document.at("folders"), document.at("outputs")},
          .definition = document.at("definition"),
          .sources = document.at("sources"),
          .made = document.at("made"),
          .made_digests = document.at("made_digests"),
          .made_stems = document.at("made_stems"),
          .is_traced = document.at("traced")};
}

Checkpoint checkpoint_from_document(const Document& document) {
  Checkpoint checkpoint{.started = document.at("started"),
                        .setting = document.at("setting"),
                        .setting_parts = document.value("setting_parts", StringMap()),
                        .wheels = document.at("wheels"),
                        .needs = document.at("needs"),
                        .copied_sources = document.at("copied_sources"),
                        .built_sources = document.at("built_sources")};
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
  const auto bytes = try_read_file(file);
  if (!bytes) {
    return std::nullopt;
  }
  try {
    const Document document = with_texts(Document::parse(*bytes), unescape_bytes);
    if (document.at("schema") == k_checkpoint_schema) {
      return checkpoint_from_document(document);
    }
  } catch (const Document::exception& error) {
    log::debug("{} cannot be used: {}", file.string(), error.what());
  }
  return std::nullopt;
}

void write_checkpoint(const fs::path& file, const Checkpoint& checkpoint) {
  Document document{{"schema", k_checkpoint_schema},
                    {"started", checkpoint.started},
                    {"setting", checkpoint.setting},
                    {"setting_parts", checkpoint.setting_parts},
                    {"wheels", checkpoint.wheels},
                    {"needs", checkpoint.needs},
                    {"copied_sources", checkpoint.copied_sources},
                    {"built_sources", checkpoint.built_sources},
                    {"packages", Document::array()},
                    {"stages", Document::array()}};
  for (const auto& [name, version, sha256] : checkpoint.packages) {
    document["packages"].push_back(Document::array({name, version, sha256}));
  }
  for (const auto& [position, record] : checkpoint.stages) {
    document["stages"].push_back(Document::array({position, record_to_document(record)}));
  }
  write_file(file, with_texts(document, escape_bytes).dump(), Durability::checked_by_digest);
}

}  // namespace ci_driver::run
