#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "ci_driver/expr/expression.hpp"

namespace ci_driver::expr {

struct Token {
  enum class Kind { literal, name, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;
  std::size_t offset = 0;
  Value value = {};  ///< Of a literal.
};

/// Splits an expression into tokens, the last of which is an `end`. Throws a SyntaxError.
[[nodiscard]] std::vector<Token> tokenize(std::string_view source);

/// A call's arguments, evaluated only when asked for.
struct Arguments {
  std::span<const Node> nodes;
  const Context& context;

  [[nodiscard]] std::size_t size() const { return nodes.size(); }
  [[nodiscard]] Value operator[](std::size_t index) const;
};

struct Function {
  enum class Home { both, ours, github };

  std::string_view name;
  std::size_t least;
  std::size_t most;
  Value (*call)(const Arguments&);
  Home home = Home::both;
  bool is_status = false;
  /// Checks a call while parsing, and throws a SyntaxError for what is wrong with it already.
  void (*check)(const Node& call) = nullptr;
};

[[nodiscard]] std::span<const Function> functions();

struct Node {
  enum class Kind {
    literal,
    context,
    index,
    every,  ///< `a.*`
    negate,
    all,  ///< `a && b && c`
    any,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
    call,
  };

  Kind kind;
  std::size_t offset;  ///< Of the token that names it.
  std::size_t length;
  Value value = {};  ///< Of a literal, or the name of a context.
  const Function* function = nullptr;
  std::vector<Node> operands = {};
  std::size_t depth = 1;
  std::size_t end = 0;  ///< Of an index: just past its name or `]`.
};

struct Operator {
  std::string_view name;
  Node::Kind kind;
  int precedence;
};

inline constexpr int k_unary_precedence = 4;  ///< Binary operators have a lower one.
inline constexpr int k_tightest = 5;
inline constexpr std::array<Operator, 11> k_operators{
    {{"||", Node::Kind::any, 0},
     {"&&", Node::Kind::all, 1},
     {"==", Node::Kind::equal, 2},
     {"!=", Node::Kind::unequal, 2},
     {"<", Node::Kind::less, 3},
     {"<=", Node::Kind::at_most, 3},
     {">", Node::Kind::greater, 3},
     {">=", Node::Kind::at_least, 3},
     {"!", Node::Kind::negate, k_unary_precedence},
     {"[]", Node::Kind::index, k_tightest},
     {".*", Node::Kind::every, k_tightest}}};

/// Throws a SyntaxError.
[[nodiscard]] Node parse_tree(std::string_view source, Expression::Dialect dialect);
[[nodiscard]] Value evaluate_tree(const Node& node, const Context& context);
/// The reference that `node` is; nothing if it is any other expression.
[[nodiscard]] std::optional<Reference> as_reference(const Node& node);

}  // namespace ci_driver::expr
