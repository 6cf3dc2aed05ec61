#include "ci_driver/store/entry.hpp"

#include <set>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"

namespace ci_driver::store {
namespace {

constexpr int k_schema = 1;

}  // namespace

Strings Entry::blobs() const {
  Strings all{index};
  std::set<std::string_view> seen{index};
  std::ranges::copy_if(chunks, std::back_inserter(all),
                       [&](const std::string& chunk) { return seen.insert(chunk).second; });
  return all;
}

std::optional<std::string> voided_key(std::string_view key) {
  for (const std::string_view prefix : {"failure-", "running-"}) {
    if (key.starts_with(prefix)) {
      return fmt::format("{}{}", k_pass_prefix, key.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

bool is_record(std::string_view key) {
  return is_voidable(key) || key.starts_with("outputs-") || key.starts_with(k_alias_prefix) ||
         voided_key(key);
}

bool is_voidable(std::string_view key) {
  return key.starts_with(k_pass_prefix);
}

bool is_kept_when_damaged(std::string_view key) {
  return voided_key(key) || key.starts_with(k_learnt_prefix);
}

std::optional<Entry> unreadable_entry(const std::string& key, const std::string& scope) {
  if (!is_kept_when_damaged(key)) {
    return std::nullopt;
  }
  return Entry{.key = key, .scope = scope, .saved = seconds_since_1970(), .is_unreadable = true};
}

std::string to_json(const Entry& entry) {
  Json json{{"schema", k_schema},   {"key", entry.key},       {"scope", entry.scope},
            {"saved", entry.saved}, {"size", entry.size},     {"stored_size", entry.stored_size},
            {"index", entry.index}, {"chunks", entry.chunks}, {"notes", entry.notes}};
  json["check"] = sha256(compact(json));
  return pretty(json);
}

Entry entry_from_json(std::string_view bytes) {
  Json json;
  try {
    json = parse_json(bytes, "its description");
  } catch (const UserError& error) {
    throw Damaged("{}", error.what());
  }
  if (const Json& schema = json_at(json, "schema"); schema.is_number() && schema > k_schema) {
    throw TooNew("a later ci-driver stored it");
  }
  const std::string check = text_at(json, "check");
  if (check.empty() || json.erase("check") == 0 || check != sha256(compact(json))) {
    throw Damaged("its description does not match its digest");
  }
  try {
    Entry entry{json.at("key"),         json.at("scope"),
                json.at("saved"),       json.at("size"),
                json.at("stored_size"), json.at("index"),
                json.at("chunks"),      json.at("notes").get<StringMap>()};
    const auto is_digest = [](const std::string& blob) { return is_hex(blob, 64); };
    if (!is_digest(entry.index) || !std::ranges::all_of(entry.chunks, is_digest)) {
      throw Damaged("it names a blob that is no digest");
    }
    return entry;
  } catch (const Json::exception& error) {
    throw Damaged("its description is incomplete: {}", error.what());
  }
}

std::string path_word(std::string_view text) {
  constexpr std::size_t longest = 160;
  std::string word;
  bool is_lossy = text.size() > longest || text.starts_with('/');
  for (const char c : text.substr(0, longest)) {
    const bool is_plain = is_word({&c, 1}, "_-");
    const char stand_in = c == '/' ? '.' : '_';
    word += is_plain ? c : stand_in;
    is_lossy |= !is_plain && c != '/';
  }
  return is_lossy ? word + "~" + sha256(text).substr(0, 16) : word;
}

}  // namespace ci_driver::store
