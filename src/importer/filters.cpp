#include "filters.hpp"

#include "ci_driver/base/backslashes.hpp"
#include "ci_driver/base/pattern.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::importer {
namespace {

/// A character, a class or a run of stars, with the `?` or `+` that follows it.
struct FilterAtom {
  std::string text;
  bool is_literal;
  bool is_optional = false;
  bool repeats = false;
};

std::vector<FilterAtom> atoms_of(std::string_view pattern) {
  std::vector<FilterAtom> atoms;
  while (!pattern.empty()) {
    const char first = pattern.front();
    std::size_t length = 1;
    if ((first == '?' || first == '+') && !atoms.empty()) {
      (first == '?' ? atoms.back().is_optional : atoms.back().repeats) = true;
    } else if (first == '*' || (first == '[' && has(pattern, ']'))) {
      length = first == '*' ? std::min(pattern.find_first_not_of('*'), pattern.size())
                            : pattern.find(']') + 1;
      atoms.push_back({std::string(pattern.substr(0, length)), false});
    } else {
      pattern.remove_prefix(first == '\\' && pattern.size() > 1 ? 1 : 0);
      while (length < pattern.size() && is_continuation_byte(pattern[length])) {
        ++length;
      }
      atoms.push_back({std::string(pattern.substr(0, length)), true});
    }
    pattern.remove_prefix(length);
  }
  return atoms;
}

bool is_stars(const FilterAtom& atom) {
  return !atom.is_literal && atom.text.starts_with('*');
}

/// A pattern can repeat no character, so `a+` becomes `a*` where it may match more, and else `a`.
std::string spelled_for_matrix(const std::vector<FilterAtom>& atoms, bool may_match_more) {
  std::string pattern;
  for (const FilterAtom& atom : atoms) {
    std::string text = atom.is_literal ? with_backslashes(atom.text, "\\*?[]{}") : atom.text;
    text += atom.repeats && may_match_more && !is_stars(atom) ? "*" : "";
    pattern +=
        atom.is_optional && !is_stars(atom) ? "{" + replace_all(text, ",", "\\,") + ",}" : text;
  }
  return pattern;
}

/// On GitHub `docs` matches nothing inside that folder. A matrix says so with `doc[s]`, since it
/// takes a name without a wildcard for all that is below it too.
std::string without_what_is_below(std::string pattern, const Strings& files) {
  const bool is_folder = std::ranges::any_of(files, [folder = pattern + "/"](const auto& file) {
    return file.starts_with(folder) && file != folder;
  });
  if (is_folder && is_word(pattern.substr(pattern.size() - 1), "_")) {
    pattern.insert(pattern.size() - 1, "[");
    pattern += "]";
  }
  return pattern;
}

std::string regex_of(const std::vector<FilterAtom>& atoms) {
  std::string regex = "^";
  for (const FilterAtom& atom : atoms) {
    if (is_stars(atom)) {
      regex += atom.text == "*" ? "[^/]*" : ".*";
      continue;
    }
    regex += atom.is_literal ? with_backslashes(atom.text, "\\.^$|()[]{}*+?") : atom.text;
    if (atom.is_optional) {
      regex += atom.repeats ? "*" : "?";
    } else if (atom.repeats) {
      regex += "+";
    }
  }
  return replace_all(regex, "/.*/", "/(.*/)?") + "$";
}

bool is_pattern_of_matrix(const std::string& text) {
  try {
    std::ignore = Pattern::parse(text);
    return !text.starts_with('/') && !text.starts_with("./") && !text.ends_with('/') && text != ".";
  } catch (const SyntaxError&) {
    return false;
  }
}

}  // namespace

std::optional<Strings> filter_of(const Node& event, const std::string& key) {
  if (const Node* wanted = event.find(key)) {
    return texts_in(*wanted);
  }
  const Node* ignored = event.find(key + "-ignore");
  if (!ignored) {
    return std::nullopt;
  }
  Strings filter{"**"};
  for (const std::string& pattern : texts_in(*ignored)) {
    filter.push_back(pattern.starts_with('!') ? pattern.substr(1) : "!" + pattern);
  }
  return filter;
}

Strings path_patterns(const Strings& filter, const Strings& files, Strings& notes) {
  Strings patterns;
  for (const std::string& given : filter) {
    const bool adds = !given.starts_with('!');
    const auto atoms = atoms_of(std::string_view(given).substr(adds ? 0 : 1));
    const std::string pattern = spelled_for_matrix(atoms, adds);
    if (!is_pattern_of_matrix(pattern)) {
      notes.push_back(
          fmt::format("The path filter `{}` matches no file on GitHub, and is left out.", given));
      continue;
    }
    if (std::ranges::any_of(atoms, &FilterAtom::repeats)) {
      notes.push_back(fmt::format(
          "In the path filter `{}`, `+` repeats a character. A matrix cannot say that, so more "
          "changes start the job.",
          given));
    }
    patterns.push_back((adds ? "" : "!") + without_what_is_below(pattern, files));
  }
  if (std::ranges::all_of(patterns,
                          [](const std::string& text) { return text.starts_with('!'); })) {
    notes.emplace_back("No file passes the path filter, so every change starts the job.");
    return {"**"};
  }
  return patterns;
}

Term passes_filter(const Term& name, const Strings& filter) {
  Term passes = Term::of(false);
  for (const std::string& pattern : filter) {
    const bool adds = !pattern.starts_with('!');
    const std::string text = pattern.substr(adds ? 0 : 1);
    Term matches = Term::of(true);
    if (text.find_first_of("*?+[\\") == std::string::npos) {
      matches = equals(name, text);
    } else if (text != "**") {
      matches = Term::apply("matches", {name, Term::of(regex_of(atoms_of(text)))});
    }
    passes =
        adds ? disjunction({passes, matches}) : conjunction({passes, Term::apply("!", {matches})});
  }
  return passes;
}

}  // namespace ci_driver::importer
