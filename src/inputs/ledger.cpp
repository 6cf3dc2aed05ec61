#include "ci_driver/inputs/ledger.hpp"

#include <charconv>

#include <fmt/format.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"

namespace ci_driver::inputs {
namespace {

// Both files are fields that end with a zero byte, which no path has. The first is the version.
constexpr std::string_view k_ledger_version = "ledger 1";
constexpr std::string_view k_contents_version = "contents 1";

fs::path ledger_folder(const fs::path& workspace) {
  return workspace / k_state_folder / "made";
}

/// The whole fields after the version; none for another version.
std::vector<std::string_view> fields_of(std::string_view bytes, std::string_view version) {
  std::vector<std::string_view> fields = split(bytes, '\0');
  if (fields.size() < 2 || fields.front() != version) {
    return {};
  }
  return {fields.begin() + 1, fields.end() - 1};
}

std::int64_t integer_of(std::string_view field) {
  std::int64_t value = 0;
  std::from_chars(field.begin(), field.end(), value);
  return value;
}

}  // namespace

Ledger::Stamp Ledger::Stamp::of(const struct stat& status) {
  return S_ISDIR(status.st_mode) ? Stamp{-1, 0}
                                 : Stamp{status.st_size, nanoseconds(status.st_mtim)};
}

Ledger Ledger::read(const fs::path& workspace, const std::string& maker) {
  const std::string bytes = try_read_file(ledger_folder(workspace) / maker).value_or("");
  const auto fields = fields_of(bytes, k_ledger_version);
  Ledger ledger;
  if (!fields.empty()) {
    ledger.places = words(fields.front(), "\n");
  }
  ledger.stamps.reserve(fields.size() / 3);
  for (std::size_t i = 1; i + 2 < fields.size(); i += 3) {
    ledger.stamps.emplace(fields[i], Stamp{integer_of(fields[i + 1]), integer_of(fields[i + 2])});
  }
  return ledger;
}

std::vector<Ledger> Ledger::read_all_but(const fs::path& workspace, const std::string& maker) {
  std::vector<Ledger> ledgers;
  for (const std::string& other : names_in(ledger_folder(workspace))) {
    if (other != maker) {
      ledgers.push_back(read(workspace, other));
    }
  }
  return ledgers;
}

void Ledger::write(const fs::path& workspace, const std::string& maker) const {
  std::string bytes = fmt::format("{1}{0}{2}{0}", '\0', k_ledger_version, join(places, "\n"));
  for (const auto& [path, stamp] : stamps) {
    bytes += fmt::format("{1}{0}{2}{0}{3}{0}", '\0', path, stamp.size, stamp.modified);
  }
  write_file(ledger_folder(workspace) / maker, bytes, Durability::checked_by_digest);
}

bool Ledger::lists(const std::string& path, const Stamp& stamp) const {
  const auto found = stamps.find(path);
  return found != stamps.end() && found->second == stamp;
}

Contents::Contents(const fs::path& workspace, const Strings& places)
    : m_file(workspace / k_state_folder / "contents" / sha256(join(places, "\n")).substr(0, 16)),
      m_now(seconds_since_1970()) {
  const std::string bytes = try_read_file(m_file).value_or("");
  if (const auto fields = fields_of(bytes, k_contents_version); fields.size() == 2) {
    m_content = fields[0];
    m_since = parse_decimal(fields[1]);
  }
}

std::optional<double> Contents::not_before(const std::string& content) const {
  const bool replaces_another = m_content && !holds(content);
  return replaces_another ? m_now : m_since;
}

void Contents::set(const std::string& content) {
  m_since = not_before(content);
  name_what_was_made(content);
}

void Contents::name_what_was_made(const std::string& content) {
  m_content = content;
  write_file(m_file,
             fmt::format("{1}{0}{2}{0}{3}{0}", '\0', k_contents_version, content,
                         m_since ? fmt::format("{:.6f}", *m_since) : ""),
             Durability::checked_by_digest);
}

}  // namespace ci_driver::inputs
