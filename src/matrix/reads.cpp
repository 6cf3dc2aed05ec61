#include "ci_driver/matrix/reads.hpp"

namespace ci_driver::matrix {
namespace {

/// Whether one of two paths starts with the other.
bool is_on_one_branch(const Strings& a, const Strings& b) {
  const auto [end_of_a, end_of_b] = std::ranges::mismatch(a, b, expr::same_name);
  return end_of_a == a.end() || end_of_b == b.end();
}

}  // namespace

void Reads::add(const expr::Template& text) {
  for (const expr::Template::Part& part : text.parts()) {
    if (part.expression) {
      for (const expr::Reference& reference : part.expression->references()) {
        m_paths.insert(reference.lower_path());
      }
    }
  }
}

void Reads::keep_only(const Strings& contexts) {
  std::erase_if(m_paths, [&](const Strings& path) { return !ci_driver::has(contexts, path[0]); });
}

bool Reads::has(const Strings& path) const {
  Strings start;
  for (const std::string& name : path) {
    start.push_back(lower_ascii(name));
    const auto first = m_paths.lower_bound(start);
    if (first == m_paths.end() || !is_on_one_branch(*first, start)) {
      return false;
    }
    if (first->size() == start.size()) {
      break;
    }
  }
  return true;
}

Strings Reads::members_of(const Strings& path) const {
  Strings members;
  for (const Strings& read : m_paths) {
    if (is_on_one_branch(read, path)) {
      add_unique(members, read.size() > path.size() ? read[path.size()] : "*");
    }
  }
  return members;
}

bool Reads::has_editable() const {
  const auto is_read = [&](const std::string& part) {
    return has({"pr", part}) || has({"github", "event", "pull_request", part});
  };
  return std::ranges::any_of(Strings{"title", "body", "labels", "draft"}, is_read) ||
         has({"github", "event", "action"}) || has({"github", "event", "label"});
}

bool Reads::has_late_values_of_needs() const {
  return std::ranges::any_of(members_of({"needs"}), [&](const std::string& need) {
    return has({"needs", need, "outputs"}) || has({"needs", need, "result"});
  });
}

expr::Value Reads::prune(const std::string& context, const expr::Value& value) const {
  expr::Value pruned;
  for (const Strings& read : m_paths) {
    const auto path = std::span(read).subspan(1);
    if (const expr::Value* member = read[0] == context ? value.find(path) : nullptr) {
      pruned = pruned.with(path, *member);
    }
  }
  return pruned;
}

}  // namespace ci_driver::matrix
