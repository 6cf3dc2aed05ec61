#include "sqlite.hpp"

#include <sqlite3.h>

namespace ci_driver::history::sqlite {
namespace {

int check(int code) {
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
    throw Error("{}", sqlite3_errstr(code));
  }
  return code;
}

}  // namespace

void close_database(sqlite3* database) {
  sqlite3_close_v2(database);
}

void finalize(sqlite3_stmt* statement) {
  sqlite3_finalize(statement);
}

bool Statement::next() {
  return check(sqlite3_step(m_statement.get())) == SQLITE_ROW;
}

std::string_view Statement::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(m_statement.get(), column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(m_statement.get(), column))};
}

std::int64_t Statement::number(int column) const {
  return sqlite3_column_int64(m_statement.get(), column);
}

void Statement::reset() {
  sqlite3_reset(m_statement.get());
}

void Statement::bind(int position, std::string_view text) {
  // A null pointer would be SQL's NULL.
  check(sqlite3_bind_text64(m_statement.get(), position, text.empty() ? "" : text.data(),
                            text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int position, std::int64_t number) {
  check(sqlite3_bind_int64(m_statement.get(), position, number));
}

Database::Database(const fs::path& file) {
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(file.c_str(), &opened,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  m_database.reset(opened);
  check(code);
}

void Database::execute(const char* statements) {
  check(sqlite3_exec(m_database.get(), statements, nullptr, nullptr, nullptr));
}

Statement Database::prepare(std::string_view statement) {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(m_database.get(), statement.data(), static_cast<int>(statement.size()),
                           &prepared, nullptr));
  return Statement(prepared);
}

}  // namespace ci_driver::history::sqlite
