#include "shell_context.hpp"

#include "ci_driver/base/strings.hpp"

namespace ci_driver::generate {
namespace {

class Scanner {
public:
  Quoting scan(std::string_view script) {
    const auto lines = split(script, '\n');
    for (const std::string_view& line : lines) {
      const bool is_last = &line == &lines.back();
      if (m_documents.empty()) {
        scan_line(line);
      } else if (is_last) {
        return m_documents.front().quoting;
      } else if (trim(line) == m_documents.front().delimiter) {
        m_documents.erase(m_documents.begin());
      }
    }
    if (innermost() == '\'') {
      return Quoting::single;
    }
    return innermost() == '"' ? Quoting::expanding : Quoting::none;
  }

private:
  struct Document {
    std::string delimiter;
    Quoting quoting;
  };

  [[nodiscard]] char innermost() const { return m_open.empty() ? '\0' : m_open.back(); }

  void open_document(std::string_view rest) {
    const Strings after = words(rest.substr(rest.starts_with('-') ? 1 : 0), " \t;|&<>)");
    if (!after.empty()) {
      const std::string delimiter = join(words(after.front(), "'\"\\"), "");
      m_documents.push_back(
          {delimiter, delimiter == after.front() ? Quoting::expanding : Quoting::verbatim});
    }
  }

  /// Outside quotes. Returns how many more bytes it took.
  std::size_t scan_bare(std::string_view rest, bool starts_word) {
    if (rest.front() == '#' && starts_word) {
      return rest.size();
    }
    if (rest.starts_with("<<<")) {
      return 2;
    }
    if (rest.starts_with("<<") && !m_open.ends_with("((")) {
      open_document(rest.substr(2));
      return 1;
    }
    if (has(std::string_view("'\"("), rest.front())) {
      m_open += rest.front();
    } else if (rest.front() == ')' && innermost() == '(') {
      m_open.pop_back();
    }
    return 0;
  }

  void scan_line(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      const bool is_quoted = innermost() == '\'' || innermost() == '"';
      if (is_quoted && line[at] == innermost()) {
        m_open.pop_back();
      } else if (innermost() != '\'' && line[at] == '\\') {
        ++at;
      } else if (innermost() == '"' && line.substr(at).starts_with("$(")) {
        m_open += line[++at];
      } else if (!is_quoted) {
        at += scan_bare(line.substr(at), at == 0 || line[at - 1] == ' ');
      }
    }
  }

  std::string m_open;  ///< The quotes and parentheses that are open, the innermost last.
  std::vector<Document> m_documents;
};

}  // namespace

Quoting quoting_after(std::string_view script) {
  return Scanner().scan(script);
}

}  // namespace ci_driver::generate
