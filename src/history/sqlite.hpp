#pragma once

#include <cstdint>
#include <string_view>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/handle.hpp"

struct sqlite3;
struct sqlite3_stmt;

/// Owners for SQLite's handles. Every failure is thrown as an Error.
namespace ci_driver::history::sqlite {

class Error : public InfraError {
public:
  using InfraError::InfraError;
};

void close_database(sqlite3* database);
void finalize(sqlite3_stmt* statement);

/// A prepared statement, which may be run many times. It must not outlive its Database.
class Statement {
public:
  explicit Statement(sqlite3_stmt* statement) : m_statement(statement) {}

  /// Starts it afresh, with these values for its `?`s.
  Statement& with(const auto&... values) {
    reset();
    int position = 0;
    (bind(++position, values), ...);
    return *this;
  }
  /// Goes to the next row. False after the last.
  [[nodiscard]] bool next();
  /// Runs a statement that gives no rows.
  void run() { std::ignore = next(); }

  /// A column of the current row. The text is valid until `next`.
  [[nodiscard]] std::string_view text(int column) const;
  [[nodiscard]] std::int64_t number(int column) const;

private:
  void reset();
  void bind(int position, std::string_view text);
  void bind(int position, std::int64_t number);

  Handle<sqlite3_stmt, finalize> m_statement;
};

class Database {
public:
  /// Makes the file if it is not there.
  explicit Database(const fs::path& file);

  void execute(const char* statements);
  [[nodiscard]] Statement prepare(std::string_view statement);

private:
  Handle<sqlite3, close_database> m_database;
};

}  // namespace ci_driver::history::sqlite
