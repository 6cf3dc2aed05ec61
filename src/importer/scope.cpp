#include "scope.hpp"

namespace ci_driver::importer {
namespace {

/// An object with these members. The language has no way to write one but `fromJSON`.
Term object_of(const Terms& members) {
  std::vector<Term> parts{Term::of("{")};
  for (const auto& [name, value] : members) {
    parts.push_back(
        Term::of(fmt::format("{}{}: ", parts.size() > 1 ? ", " : "", expr::to_json(name))));
    parts.push_back(Term::apply("toJSON", {value}));
  }
  parts.push_back(Term::of("}"));
  return Term::apply("fromJSON", {Term::text_of(parts)});
}

Term look_up_ending(const Ending& ending, const Term& reference, std::size_t depth) {
  if (reference.path().size() > depth && expr::same_name(reference.path()[depth], "outputs")) {
    return look_up(ending.outputs, reference, depth + 1);
  }
  return look_up({{"result", ending.result}, {"outputs", object_of(ending.outputs)}}, reference,
                 depth);
}

Term look_up_job(const std::map<std::string, Ending>& endings, const Term& reference) {
  if (reference.path().size() > 1) {
    const auto found = endings.find(lower_ascii(reference.path()[1]));
    return found == endings.end() ? Term() : look_up_ending(found->second, reference, 2);
  }
  Terms all;
  for (const auto& [id, ending] : endings) {
    all[id] = look_up_ending(ending, reference, 2);
  }
  return object_of(all);
}

/// For `contains(needs.*.result, 'failure')`.
std::optional<Term> any_result_is(const std::map<std::string, Ending>& endings, const Term& term) {
  if (!term.applies("contains") || lower_ascii(term.operands()[0].source()) != "needs.*.result" ||
      !term.operands()[1].constant()) {
    return std::nullopt;
  }
  Term is_any = Term::of(false);
  for (const auto& [id, ending] : endings) {
    is_any = disjunction({is_any, equals(ending.result, *term.operands()[1].constant())});
  }
  return is_any;
}

Term typed_input(const Node& declaration, const Node* given) {
  const std::string& type = member(declaration, "type").text;
  const Term value = term_in(given ? *given : member(declaration, "default"));
  if (type != "boolean" && type != "number") {
    return Term::text_of({value});
  }
  const Term fallback = type == "boolean" ? Term::of(false) : Term::of(0.0);
  return value.constant() && value.constant()->text().empty() ? fallback : value;
}

}  // namespace

bool is_undeclared_input(const Term& term, const Workflow& root) {
  const std::size_t depth = term.is_under("inputs") ? 1 : 3;
  return (term.is_under("inputs") || term.is_under("github.event.inputs")) &&
         term.path().size() > depth &&
         (!has(root.events, "workflow_dispatch") ||
          !find_any_case(member(root.on(), "workflow_dispatch.inputs"), term.path()[depth]));
}

Term look_up(const Terms& terms, const Term& reference, std::size_t depth) {
  if (reference.path().size() <= depth) {
    return object_of(terms);
  }
  const auto found = terms.find(lower_ascii(reference.path()[depth]));
  return found == terms.end() ? Term() : with_members(found->second, reference, depth + 1);
}

Terms bind_inputs(const Node& declared, const Node& with) {
  Terms inputs;
  for (const auto& [name, span, declaration] : declared.entries) {
    inputs[lower_ascii(name)] = typed_input(declaration, find_any_case(with, name));
  }
  return inputs;
}

StringMap constant_texts(const Terms& inputs) {
  StringMap texts;
  for (const auto& [name, value] : inputs) {
    if (value.constant() && !contains(value.constant()->text(), "${{")) {
      texts[name] = value.constant()->text();
    }
  }
  return texts;
}

Node with_arguments(Node step, const StringMap& arguments) {
  const auto open = [&](const Term& text) {
    std::vector<Term> parts = text.parts();
    for (Term& part : parts) {
      if (part.is_under("inputs") && part.path().size() == 2 &&
          arguments.contains(lower_ascii(part.path()[1]))) {
        part = Term::at({"arguments", lower_ascii(part.path()[1])});
      }
    }
    return Term::text_of(parts);
  };
  for (yaml::Entry& entry : step.entries) {
    if (entry.name == "run" || entry.name == "working-directory" ||
        (entry.name == "env" && entry.value.is_map())) {
      entry.value = with_terms(entry.value, open);
    }
  }
  return step;
}

Term::Rule Scope::binding(const yaml::Entry& job, const Workflow& root, const Jobs& jobs) const {
  std::map<std::string, Ending> needs;
  for (const std::string& need : texts_in(member(job.value, "needs"))) {
    needs[lower_ascii(need)] = endings.at(lower_ascii(need));
  }
  const auto resolve = [this, needs, &job, &root](const Term& term) -> std::optional<Term> {
    if (term.is_under("needs")) {
      return look_up_job(needs, term);
    }
    if (term.is_under("inputs") && inputs) {
      return look_up(*inputs, term);
    }
    if (is_undeclared_input(term, root)) {
      return Term();
    }
    if (term.is_under("secrets") && secrets && !term.is_at("secrets.GITHUB_TOKEN")) {
      return look_up(*secrets, term);
    }
    if (term.is_at("github.workflow")) {
      return Term::of(root.title());
    }
    return term.is_at("github.job") ? Term::of(job.name) : any_result_is(needs, term);
  };
  // A matrix names each secret, so a name that another job gives must be known here.
  return [resolve, &jobs](const Term& term) {
    if (!term.applies("[]") || !term.operands()[0].is_at("secrets")) {
      return resolve(term);
    }
    const Term name = jobs.with_constants(term.operands()[1].rewritten(resolve));
    return std::optional(name.constant()
                             ? Term::at({"secrets", name.constant()->text()}).rewritten(resolve)
                             : term.rewritten(resolve));
  };
}

Terms Scope::outputs() const {
  Terms given;
  for (const auto& [name, span, output] : member(workflow->on(), "workflow_call.outputs").entries) {
    const Term value = term_in(member(output, "value")).rewritten([&](const Term& term) {
      if (term.is_under("jobs")) {
        return std::optional(look_up_job(endings, term));
      }
      return term.is_under("inputs") ? std::optional(look_up(*inputs, term)) : std::nullopt;
    });
    given[lower_ascii(name)] = value.is_under("needs") ? value : Term::text_of({value});
  }
  return given;
}

}  // namespace ci_driver::importer
