#include "cells.hpp"

namespace ci_driver::importer {
namespace {

/// A runner that is chosen by the repository's name is that of this repository. If the name is not
/// known, the one that the workflow compares it with is taken to be right.
std::optional<Term> in_this_repository(const Term& term, const std::string& repository) {
  const auto is_name = [](const Term& inner) {
    return inner.is_at("github.repository") || inner.is_at("github.repository_owner");
  };
  if (!repository.empty() && is_name(term)) {
    return Term::of(term.is_at("github.repository") ? repository
                                                    : repository.substr(0, repository.find('/')));
  }
  if (repository.empty() && (term.applies("==") || term.applies("!=")) &&
      std::ranges::any_of(term.operands(), is_name) &&
      std::ranges::any_of(term.operands(), &Term::constant)) {
    return Term::of(term.applies("=="));
  }
  return std::nullopt;
}

Strings keys_read_in(const Node& node, const std::vector<Combination>& all) {
  Strings keys;
  for (const Term& reference : references_in(node)) {
    if (reference.is_under("matrix")) {
      add_unique(keys, key_of(reference, all));
    }
  }
  std::erase(keys, "");
  return keys;
}

/// A matrix's values are texts, and the text 0 counts as true. So what is not just pasted is
/// parsed.
Term with_numbers(const Term& text, const std::vector<Combination>& all) {
  const auto parse = [&](const Term& term) -> std::optional<Term> {
    const std::string key = term.is_under("matrix") ? key_of(term, all) : "";
    const auto is_number = [&](const Combination& one) {
      return one.find(key) && one.find(key)->bare && parse_decimal(one.find(key)->text);
    };
    const auto is_zero = [&](const Combination& one) {
      return is_number(one) && one.find(key)->text == "0";
    };
    if (std::ranges::none_of(all, is_zero)) {
      return std::nullopt;
    }
    if (!std::ranges::all_of(all, is_number)) {
      throw Inexact("`{}` is the number 0 in some of its jobs, and no number in others",
                    term.source());
    }
    return Term::apply("fromJSON", {term});
  };
  std::vector<Term> parts = text.parts();
  for (Term& part : parts) {
    part = part.path().empty() ? part.rewritten(parse) : part;
  }
  return text.parts()[0] == text ? parts[0] : Term::text_of(parts);
}

}  // namespace

Cells::Cells(Job& job, const Jobs& jobs, const std::string& repository, Platforms& platforms) {
  const auto constant = [&](const Term& term) { return jobs.with_constants(term); };
  if (member(job.node, "strategy").is_scalar()) {
    throw Inexact("only a run can tell its `strategy`");
  }
  m_combinations = combinations_of(with_terms(member(job.node, "strategy.matrix"), constant));
  Strings homes;
  for (const Combination& combination : m_combinations) {
    const Node runs_on = known(member(job.node, "runs-on"), combination, jobs, repository);
    Node container = known(member(job.node, "container"), combination, jobs, repository);
    const Node& image = container.is_map() ? member(container, "image") : container;
    if (contains(all_text(runs_on) + image.text, "${{") || reads(container, "needs") ||
        reads(container, "inputs")) {
      throw Inexact("only a run can tell its runner or its container");
    }
    container =
        image.text.empty() ? Node() : Node(container.entries.size() == 1 ? image : container);
    if (!homes.empty() && m_has_container == container.is_null()) {
      throw Inexact("only some of its matrix's jobs have a container, and with it another shell");
    }
    m_has_container = !container.is_null();
    homes.push_back(platforms.name_for(runs_on, container, job.name));
  }
  take_runner_keys(job, homes, platforms);

  for (Node* node : {&job.node, &job.open_steps}) {
    *node = with_terms(*node, [&](const Term& term) { return with_numbers(term, m_combinations); });
  }

  std::map<std::string, std::vector<Combination>> by_platform;
  for (std::size_t i = 0; i < homes.size(); ++i) {
    Combination& own = by_platform[homes[i]].emplace_back();
    own.layout = m_combinations[i].layout;
    for (const auto& [key, span, value] : m_combinations[i].entries) {
      if (!has(m_runner_keys, key)) {
        own[axis_name(key, m_combinations)] = value;
      }
    }
  }
  for (const std::string& home : homes) {
    m_matrices[home] = matrix_of(by_platform.at(home));
  }
  add_notes(job, platforms);
}

Node Cells::known(const Node& node, const Combination& combination, const Jobs& jobs,
                  const std::string& repository) {
  return with_terms(node, [&](const Term& term) {
    const Term general = jobs.with_constants(term.rewritten(values_of(combination)));
    const Term own =
        general.rewritten([&](const Term& inner) { return in_this_repository(inner, repository); });
    if (own.constant() && !general.constant()) {
      add_unique(m_notes,
                 "Its runner depended on the repository's name. Forks now get this one too.");
    }
    return own.constant() ? own : general;
  });
}

/// As for `contains(matrix.os, 'mi325')`, where `keys` are those that chose the runner.
std::optional<Term> Cells::as_test_of_platform(const Term& term, const Strings& keys,
                                               const Strings& homes) const {
  const auto is_other = [&](const Term& inner) {
    return !inner.path().empty() &&
           (!inner.is_under("matrix") || !has(keys, key_of(inner, m_combinations)));
  };
  if (!term.path().empty() || !term.reads("matrix") || term.has(is_other)) {
    return std::nullopt;
  }
  std::array<std::vector<Term>, 2> by_answer;
  for (std::size_t i = 0; i < homes.size(); ++i) {
    const Term answer = term.rewritten(values_of(m_combinations[i]));
    const Term is_there = equals(Term::at({"platform", "name"}), homes[i]);
    if (!answer.constant() || answer.constant()->kind() != expr::Value::Kind::boolean ||
        has(by_answer.at(answer.is_always(true) ? 0 : 1), is_there)) {
      return std::nullopt;
    }
    add_unique(by_answer.at(answer.is_always(true) ? 1 : 0), is_there);
  }
  const auto& [where_false, where_true] = by_answer;
  return where_true.size() <= where_false.size() ? disjunction(where_true)
                                                 : Term::apply("!", {disjunction(where_false)});
}

/// A key that chose the runner needs no axis. If a step reads it, it becomes one of the platform's
/// `vars`.
void Cells::take_runner_keys(Job& job, const Strings& homes, Platforms& platforms) {
  Node runner;
  for (const char* key : {"runs-on", "container"}) {
    runner[key] = member(job.node, key);
    job.node.erase(key);
  }
  job.node.erase("name");
  const Strings keys = keys_read_in(runner, m_combinations);
  for (Node* node : {&job.node, &job.open_steps}) {
    *node =
        rewritten(*node, [&](const Term& term) { return as_test_of_platform(term, keys, homes); });
  }
  const Strings read = keys_read_in(job.node, m_combinations);
  for (const std::string& key : keys) {
    const std::string name = axis_name(key, m_combinations);
    const bool is_read = has(read, key);
    Node values;
    bool follows = true;
    for (std::size_t i = 0; i < homes.size(); ++i) {
      const Node* value = m_combinations[i].find(key);
      const Node* other = values.find(homes[i]);
      const Node* taken = is_read ? member(platforms[homes[i]], "vars").find(name) : nullptr;
      follows &= value && (!other || *other == *value) && (!taken || *taken == *value) &&
                 (!is_read || value->is_scalar());
      values[homes[i]] = value ? *value : Node();
    }
    if (!follows) {
      continue;
    }
    m_runner_keys.push_back(key);
    for (const auto& [home, span, value] : is_read ? values.entries : std::vector<yaml::Entry>()) {
      platforms[home]["vars"][name] = node_of(term_in(value));
    }
  }
}

void Cells::add_notes(const Job& job, const Platforms& platforms) {
  if (m_combinations.size() > 1 && member(job.node, "strategy.fail-fast").text != "false") {
    m_notes.emplace_back("It has no `fail-fast` now: a cell that fails cancels no other.");
  }
  if (!member(job.node, "strategy.max-parallel").is_null()) {
    throw Inexact("its `max-parallel` limits how many of its jobs run at once");
  }
  if (m_has_container) {
    m_notes.emplace_back("Its container's image must have bash and git.");
  }
  for (const std::string& home : names_of(m_matrices.entries)) {
    const Node& platform = *platforms.all().find(home);
    const std::string labels = lower_ascii(all_text(member(platform, "runs-on")));
    if (platform.find("gpu") && !platform.find("gpus") && !contains(labels, "1gpu") &&
        !contains(labels, "-1\n")) {
      m_notes.push_back(
          fmt::format("On {} it sees one GPU. If it used more, set that platform's `gpus`.", home));
    }
  }
}

Term Cells::reference(const Term& term) const {
  const std::string key = key_of(term, m_combinations);
  if (key.empty()) {
    return {};
  }
  const std::string name = axis_name(key, m_combinations);
  return Term::at(has(m_runner_keys, key) ? Strings{"platform", "vars", name}
                                          : Strings{"matrix", name});
}

bool Cells::is_always_word(const Term& term) const {
  return std::ranges::all_of(m_combinations, [&](const Combination& combination) {
    const Term value = term.rewritten(values_of(combination));
    return value.constant() && is_plain_word(value.constant()->text());
  });
}

void Cells::write(Node& job) const {
  const Node& first = m_matrices.entries.front().value;
  if (std::ranges::all_of(m_matrices.entries,
                          [&](const yaml::Entry& entry) { return entry.value == first; })) {
    job["platforms"] = compact(Node::list_of(names_of(m_matrices.entries)));
    if (!first.is_null()) {
      job["matrix"] = first;
    }
    return;
  }
  for (const auto& [platform, span, matrix] : m_matrices.entries) {
    Node& overrides = job["platforms"][platform] = compact({});
    if (!matrix.is_null()) {
      overrides["matrix"] = matrix;
    }
  }
}

}  // namespace ci_driver::importer
