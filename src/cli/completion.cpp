#include <optional>
#include <string>
#include <string_view>

#include "candidates.hpp"
#include "ci_driver/base/templates.hpp"
#include "session.hpp"
#include "typed_line.hpp"

namespace ci_driver::cli {
namespace {

/// The scripts of version 1 send no `--kept`, and take whole words, which they split at spaces.
/// Returns nothing for a word that such a script would put together wrongly.
std::optional<std::string> text_before_plain_word(const std::string& text, const TypedLine& line) {
  const std::string word = quote_for_bash(line.partial, Quote::none);
  if (line.open_quote != Quote::none || has(word, ' ') || !text.ends_with(" " + word)) {
    return std::nullopt;
  }
  return text.substr(0, text.size() - word.size());
}

/// Bash puts a completion on the line as it is, in place of the last piece of the word: what
/// follows an open quote, or a character of COMP_WORDBREAKS. `kept` is the line before that piece.
Strings replacements_for_bash(Strings candidates, const TypedLine& line, std::string_view kept) {
  const TypedLine start = read_typed_line(kept, Dialect::posix);
  if (start.words != line.words || !line.partial.starts_with(start.partial)) {
    return {};
  }
  const char quote = static_cast<char>(start.open_quote);
  for (std::string& candidate : candidates) {
    candidate = quote_for_bash(candidate.substr(start.partial.size()), start.open_quote);
    // Readline takes a leading quote for the one that opened the piece, and drops one of the two.
    if (candidate.starts_with(quote)) {
      candidate.insert(0, 1, quote);
    }
  }
  return candidates;
}

Strings completions(const Session& session, const CompletionOptions& options,
                    const std::string& text) {
  const TypedLine line =
      read_typed_line(text, options.shell == "fish" ? Dialect::fish : Dialect::posix);
  if (options.shell != "bash") {
    return candidates_for(session, line);  // zsh and fish quote what they insert.
  }
  const auto kept = options.kept ? options.kept : text_before_plain_word(text, line);
  return kept ? replacements_for_bash(candidates_for(session, line), line, *kept) : Strings();
}

}  // namespace

int execute(const Session& session, const CompletionOptions& options) {
  if (!options.line) {
    session.print(embedded_template("completion/" + options.shell));
  } else if (const Strings found = completions(session, options, *options.line); !found.empty()) {
    session.print(join(found, "\n") + "\n");
  }
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
