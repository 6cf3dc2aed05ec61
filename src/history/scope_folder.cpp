#include "scope_folder.hpp"

#include <utility>

#include "ci_driver/base/error.hpp"
#include "compression.hpp"
#include "layout.hpp"
#include "record_format.hpp"

namespace ci_driver::history {

ScopeFolder::ScopeFolder(const Sources& sources, std::string scope)
    : m_scope(std::move(scope)), m_path(local_folder(sources, m_scope)) {}

Strings ScopeFolder::days() const {
  Strings days = names_in(m_path / k_attempts_folder);
  std::erase_if(days, std::not_fn(is_day_name));
  return days;
}

bool ScopeFolder::has(std::string_view name) const {
  return size_or_zero(m_path / name) > 0;
}

std::string ScopeFolder::read(std::string_view name) const {
  auto bytes = try_read_file(m_path / name, k_largest_history_file);
  if (!bytes) {
    throw InfraError("it cannot be read: {}", errno_text());
  }
  return std::move(*bytes);
}

void ScopeFolder::add(std::string_view name, std::string_view bytes) const {
  write_file(m_path / name, bytes, Durability::checked_by_digest);
}

Attempt ScopeFolder::read_attempt(const std::string& name) const {
  const std::string bytes = read(name);
  Attempt attempt = decode_header(bytes);
  attempt.record = name;
  if (!has_content(name, bytes)) {
    throw store::Damaged("it is damaged: its bytes do not match its name");
  }
  if (attempt.scope != m_scope) {
    throw store::Damaged("it belongs to another scope");
  }
  return attempt;
}

void copy_history(const fs::path& from, const fs::path& to) {
  for (const std::string& name : files_in(from)) {
    if (size_or_zero(to / name) > 0) {
      continue;
    }
    if (const auto bytes = try_read_file(from / name, k_largest_history_file)) {
      write_file(to / name, *bytes, Durability::checked_by_digest);
    }
  }
}

}  // namespace ci_driver::history
