#pragma once

#include "ci_driver/base/error.hpp"
#include "ci_driver/expr/term.hpp"
#include "ci_driver/yaml/node.hpp"
#include "words.hpp"

// Reading and rewriting the YAML of a workflow, and the expressions in it.
namespace ci_driver::importer {

using expr::Term;
using yaml::Node;

/// Why a job cannot become stages that do just what it did.
struct Inexact : UserError {
  using UserError::UserError;
};

/// The value at the end of a path of keys that are parted by dots; a null node if there is none.
[[nodiscard]] const Node& member(const Node& node, std::string_view path);
/// The value of a key, whatever its case, as GitHub finds an input or a secret.
[[nodiscard]] const Node* find_any_case(const Node& map, std::string_view key);
/// The texts of a list, or of a single value.
[[nodiscard]] Strings texts_in(const Node& node);
/// All the texts below `node`, one to a line, to search in.
[[nodiscard]] std::string all_text(const Node& node);

/// A scalar as GitHub takes it: an expression, a boolean, a number or text.
[[nodiscard]] Term term_in(const Node& scalar);
/// The `if` of a job or a step, which is true if there is none.
[[nodiscard]] Term condition_in(const Node& owner);
/// `like`, with its comments, holding `term` instead.
[[nodiscard]] Node node_of(const Term& term, const Node& like = {});
/// An `if`, without the braces.
[[nodiscard]] Node condition_node(const Term& term, const Node& like = {});
/// Passes each expression below `node` through `change`.
[[nodiscard]] Node with_terms(Node node, const std::function<Term(const Term&)>& change);
[[nodiscard]] Node rewritten(Node node, const Term::Rule& rule);
/// The references in the expressions below `node`.
[[nodiscard]] std::vector<Term> references_in(const Node& node);
[[nodiscard]] bool reads(const Node& node, std::string_view start);
/// `steps.ID`, under which expressions read a step.
[[nodiscard]] std::string reference_to(const Node& step);
/// `value` followed by the members of `reference` from the one at `from` on.
[[nodiscard]] Term with_members(Term value, const Term& reference, std::size_t from);

[[nodiscard]] Term conjunction(std::vector<Term> conditions);
[[nodiscard]] Term disjunction(std::vector<Term> conditions);
[[nodiscard]] Term equals(const Term& term, const expr::Value& value);

[[nodiscard]] Node compact(Node node);
/// A list, or the one text that it would hold.
[[nodiscard]] Node one_or_list(const Strings& texts);
/// Adds a comment above a value.
void remark(Node& node, std::string_view comment);

}  // namespace ci_driver::importer
