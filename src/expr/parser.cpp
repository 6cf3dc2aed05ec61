#include "ci_driver/base/error.hpp"
#include "ci_driver/base/suggest.hpp"
#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

// GitHub's limit.
constexpr std::size_t k_deepest = 50;

[[noreturn]] void too_deep(std::size_t offset) {
  throw SyntaxError(offset, 1, fmt::format("this nests deeper than the limit of {}", k_deepest));
}

Node node_at(Node::Kind kind, const Token& token, Value value = {}) {
  return {kind, token.offset, token.text.size(), std::move(value)};
}

void adopt(Node& parent, Node operand) {
  parent.depth = std::max(parent.depth, operand.depth + 1);
  if (parent.depth > k_deepest) {
    too_deep(parent.offset);
  }
  parent.operands.push_back(std::move(operand));
}

std::string describe_arity(const Function& function) {
  if (function.least == function.most) {
    return count_of(function.least, "argument");
  }
  return fmt::format("{} to {} arguments", function.least, function.most);
}

class Parser {
public:
  Parser(std::string_view source, Expression::Dialect dialect)
      : m_tokens(tokenize(source)),
        m_foreign(dialect == Expression::Dialect::ours ? Function::Home::github
                                                       : Function::Home::ours) {}

  Node parse() {
    if (peek().kind == Token::Kind::end) {
      return node_at(Node::Kind::literal, peek());
    }
    Node root = binary(0);
    if (peek().kind != Token::Kind::end) {
      unexpected("an operator");
    }
    return root;
  }

private:
  [[nodiscard]] const Token& peek() const { return m_tokens[m_next]; }
  [[nodiscard]] const Token& previous() const { return m_tokens[m_next - 1]; }
  const Token& take() { return m_tokens[m_next++]; }

  bool accept(std::string_view symbol) {
    const bool found = peek().kind == Token::Kind::symbol && peek().text == symbol;
    m_next += found ? 1 : 0;
    return found;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) {
      unexpected(fmt::format("'{}'", symbol));
    }
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const std::string found =
        peek().kind == Token::Kind::end ? "the end" : fmt::format("'{}'", peek().text);
    throw SyntaxError(peek().offset, peek().text.size(),
                      fmt::format("expected {}, found {}", wanted, found));
  }

  const Operator* accept_operator(int precedence) {
    for (const Operator& candidate : k_operators) {
      if (candidate.precedence == precedence && accept(candidate.name)) {
        return &candidate;
      }
    }
    return nullptr;
  }

  Node binary(int precedence) {
    if (precedence == k_unary_precedence) {
      return unary();
    }
    Node left = binary(precedence + 1);
    while (const Operator* found = accept_operator(precedence)) {
      // A chain of `&&` or of `||` is one level deep, however long.
      const bool chains = found->kind == Node::Kind::any || found->kind == Node::Kind::all;
      if (!chains || left.kind != found->kind) {
        Node parent = node_at(found->kind, previous());
        adopt(parent, std::move(left));
        left = std::move(parent);
      }
      adopt(left, binary(precedence + 1));
    }
    return left;
  }

  Node unary() {
    // Parentheses leave no trace in the tree, so its depth alone would not bound the recursion.
    if (++m_nesting > 2 * k_deepest) {
      too_deep(peek().offset);
    }
    Node node = node_at(Node::Kind::negate, peek());
    if (accept("!")) {
      adopt(node, unary());
    } else if (peek().kind == Token::Kind::literal) {
      node = node_at(Node::Kind::literal, peek(), peek().value);
      take();
    } else {
      node = members(primary());
    }
    --m_nesting;
    return node;
  }

  Node primary() {
    if (accept("(")) {
      Node inner = binary(0);
      expect(")");
      return inner;
    }
    if (peek().kind != Token::Kind::name) {
      unexpected("a value");
    }
    const Token& name = take();
    return accept("(") ? call(name) : node_at(Node::Kind::context, name, std::string(name.text));
  }

  Node members(Node node) {
    while (accept(".") || accept("[")) {
      const bool bracket = previous().text == "[";
      Node access = node_at(Node::Kind::index, previous());
      adopt(access, std::move(node));
      if (accept("*")) {
        access.kind = Node::Kind::every;
      } else if (bracket) {
        adopt(access, binary(0));
      } else if (peek().kind == Token::Kind::name) {
        const Token& name = take();
        adopt(access, node_at(Node::Kind::literal, name, std::string(name.text)));
      } else {
        unexpected("a name");
      }
      if (bracket) {
        expect("]");
      }
      access.end = previous().offset + previous().text.size();
      node = std::move(access);
    }
    return node;
  }

  [[nodiscard]] const Function& find_function(const Token& name) const {
    Strings known;
    for (const Function& function : functions()) {
      if (function.home == m_foreign) {
        continue;
      }
      if (same_name(function.name, name.text)) {
        return function;
      }
      known.emplace_back(function.name);
    }
    throw SyntaxError(
        name.offset, name.text.size(),
        fmt::format("unknown function '{}'; {}", name.text, suggest(name.text, known)));
  }

  Node call(const Token& name) {
    const Function& function = find_function(name);
    Node node = node_at(Node::Kind::call, name);
    node.function = &function;
    while (!accept(")")) {
      if (!node.operands.empty() && !accept(",")) {
        unexpected("',' or ')'");
      }
      adopt(node, binary(0));
    }
    if (node.operands.size() < function.least || node.operands.size() > function.most) {
      throw SyntaxError(node.offset, node.length,
                        fmt::format("{}() takes {}, not {}", function.name,
                                    describe_arity(function), node.operands.size()));
    }
    if (function.check) {
      function.check(node);
    }
    return node;
  }

  std::vector<Token> m_tokens;
  Function::Home m_foreign;
  std::size_t m_next = 0;
  std::size_t m_nesting = 0;
};

}  // namespace

Node parse_tree(std::string_view source, Expression::Dialect dialect) {
  if (source.size() > k_longest_expression) {
    throw SyntaxError(
        0, 1, fmt::format("this is longer than the limit of {} bytes", k_longest_expression));
  }
  return Parser(source, dialect).parse();
}

}  // namespace ci_driver::expr
