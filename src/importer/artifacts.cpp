#include "artifacts.hpp"

#include "arrangement.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/pattern.hpp"
#include "variables.hpp"

namespace ci_driver::importer {
namespace {

bool is_upload(const Node& step) {
  return action_of(step) == "actions/upload-artifact";
}

bool is_download(const Node& step) {
  return action_of(step) == "actions/download-artifact" && member(step, "with.run-id").is_null();
}

/// An input of a step, with all that is known before the run filled in.
Term known_input(const Job& job, const Steps& steps, std::size_t position, std::string_view key,
                 const Jobs& jobs) {
  const Term given = Variables(job, steps).inlined(term_in(steps[position].with(key)), position);
  return Term::text_of({jobs.with_constants(given)});
}

Term artifact_name(const Job& job, const Steps& steps, std::size_t position, const Jobs& jobs) {
  const Term name = known_input(job, steps, position, "name", jobs);
  return name == Term::of("") && is_upload(steps[position].node) ? Term::of("artifact") : name;
}

std::string wildcard_for(const Term& name) {
  std::string wildcard;
  for (const Term& part : name.parts()) {
    wildcard += part.constant() ? part.constant()->text() : "*";
  }
  return wildcard.empty() || wildcard.find_first_of("?[{!(") != std::string::npos ? "*" : wildcard;
}

/// Whether a name may fit both. Only what stands before the first `*` and after the last is
/// compared.
bool may_overlap(std::string_view a, std::string_view b) {
  if (!has(a, '*') || !has(b, '*')) {
    return matches_wildcard(a, b) || matches_wildcard(b, a);
  }
  const std::size_t start = std::min(a.find('*'), b.find('*'));
  const std::size_t end = std::min(a.size() - a.rfind('*'), b.size() - b.rfind('*')) - 1;
  return a.substr(0, start) == b.substr(0, start) &&
         a.substr(a.size() - end) == b.substr(b.size() - end);
}

/// The path of an upload, if its files are complete when the stages end and can be `outputs`. With
/// several paths, an upload allows some to be missing, and `outputs` does not.
std::optional<std::string> path_of_upload(const Outline& giver, std::size_t upload,
                                          const Jobs& jobs) {
  const Node& node = giver.steps[upload].node;
  const Term condition = condition_in(node);
  const bool is_plain =
      has(Strings{"true", "always()", "success()", "!cancelled()"}, condition.source()) &&
      !node.find("id") && !node.find("continue-on-error");
  const bool is_last_word =
      std::ranges::all_of(
          std::span(giver.steps).subspan(upload),
          [](const Step& step) { return !step.is_run() || step.part == Part::stages; }) &&
      std::ranges::none_of(std::span(giver.steps).first(upload), [](const Step& step) {
        return step.part == Part::after && role_of(step.node).kind != Role::Kind::upload;
      });
  const std::vector<Term> lines =
      lines_in(known_input(giver.job, giver.steps, upload, "path", jobs));
  const std::string path = lines.size() == 1 ? path_in_workspace(lines[0]).value_or(".") : ".";
  const bool is_spelled_plainly =
      path != "." && !path.starts_with("**") && path.find_first_of("\"'` ") >= path.find("${{");
  return is_plain && is_last_word && is_spelled_plainly && giver.steps[upload].part == Part::after
             ? std::optional(path)
             : std::nullopt;
}

/// The script that puts the files at `path` where the download put them. It is empty if they are
/// there already. An artifact has a folder's content, or else its files from the first wildcard on.
std::optional<std::string> script_to_copy(const std::string& path, const Term& target) {
  const std::size_t wildcard = path.find_first_of("*?[");
  const std::size_t slash = path.rfind('/', wildcard);
  const std::string root = slash == std::string::npos ? "." : path.substr(0, slash);
  const std::string below = path.substr(slash + 1);
  const std::string extension = fs::path(path).extension();
  const bool is_named_like_file = extension.size() > 1 && is_letter(extension[1]);
  const bool may_be_folder = wildcard == std::string::npos && !is_named_like_file;
  const auto place = path_in_workspace(target == Term::of("") ? Term::of(".") : target);
  if (place == (may_be_folder ? path : root)) {
    return "";
  }
  const std::string folder = place.value_or(target.as_template());
  if (folder.find_first_of("~\"`\\") != std::string::npos || contains(path, "**") ||
      has(below, '/')) {
    return std::nullopt;
  }
  return fmt::format(fmt::runtime(may_be_folder ? "mkdir -p \"{1}\"\nif [ -d {0} ]; then cp -a "
                                                  "{0}/. \"{1}\"; else cp -a {0} \"{1}\"; fi\n"
                                                : R"(mkdir -p "{1}" && cp -a {0} "{1}")"),
                     path, folder);
}

/// The need for the one cell of `giver` that uploads `name` for each cell of `taker`.
std::optional<std::string> need_for(const Outline& taker, const Outline& giver, const Term& name) {
  const Node& matrices = giver.cells.matrices();
  if (giver.cells.combinations().size() == 1) {
    return name.reads("matrix") ? std::nullopt : std::optional(giver.job.name);
  }
  const Node& axes = matrices.entries.front().value;
  if (matrices.entries.size() > 1 || axes.find("include")) {
    return std::nullopt;
  }
  Strings values;
  for (const auto& [axis, span, given] : axes.entries) {
    const Term reference = Term::at({"matrix", axis});
    const auto is_given = [&, &given = given](const Combination& one) {
      return has(given.items, member(one, reference.path().back()));
    };
    if (given.items.size() > 1 && (!has(name.parts(), reference) ||
                                   !std::ranges::all_of(taker.cells.combinations(), is_given) ||
                                   taker.cells.reference(reference) != reference)) {
      return std::nullopt;
    }
    values.push_back(given.items.size() > 1 ? axis + "=" + reference.as_template() : "");
  }
  std::erase(values, "");
  return fmt::format("{}@{}/{}", giver.job.name, matrices.entries.front().name, join(values, ","));
}

/// The only upload in the run that may have this name, if a job with stages makes it.
std::optional<std::pair<const Outline*, std::size_t>> find_upload(const Job& taker,
                                                                  const Term& name,
                                                                  const Draft& draft) {
  std::vector<std::pair<const Outline*, std::size_t>> found;
  for (const auto& [giver, outline] : draft.outlines) {
    for (std::size_t i = 0; outline.job.root == taker.root && i < outline.steps.size(); ++i) {
      if (is_upload(outline.steps[i].node) &&
          artifact_name(outline.job, outline.steps, i, draft.jobs) == name) {
        found.emplace_back(&outline, i);
      }
    }
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

bool names_path(const Step& step, const std::string& path) {
  const std::string start = join(words(path.substr(0, path.find_first_of("*?[$")), "/"), "/");
  return !start.empty() && !step.stands_for_need && has_word(step.script(), start);
}

/// A need's files are there before the first step. That matters to a script that uses their place
/// before the download.
bool is_used_earlier(const Steps& steps, std::size_t download, const std::string& path) {
  static const Regex removes(R"(\brm\s)");
  const std::string folder = path.substr(0, path.find_first_of("/*$"));
  return std::ranges::any_of(std::span(steps).first(download), [&](const Step& step) {
    return contains(step.script(), "git clean") || names_path(step, path) ||
           (removes.found_in(step.script()) && contains(step.script(), folder));
  });
}

/// A need's files also stay where they were made, though the download put them elsewhere.
bool has_own_files_at(const std::string& path, const Steps& steps, const Repository& repository) {
  const std::string wildcard = wildcard_for(Term::parse_value(path));
  return std::ranges::any_of(steps, [&](const Step& step) { return names_path(step, path); }) ||
         std::ranges::any_of(repository.files, [&](const std::string& file) {
           return matches_wildcard(wildcard, file) || matches_wildcard(wildcard + "/*", file);
         });
}

Steps plain_steps_of(const Job& job) {
  Steps steps;
  for (const Node& step : member(job.node, "steps").items) {
    steps.push_back({step, step});
  }
  return steps;
}

/// The name of the artifact of each of the job's own uploads and downloads, by its step.
std::map<std::size_t, Term> artifacts_of(const Job& job, const Steps& steps, const Jobs& jobs) {
  std::map<std::size_t, Term> names;
  try {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (is_upload(steps[i].node) || is_download(steps[i].node)) {
        names[i] = artifact_name(job, steps, i, jobs);
      }
    }
  } catch (const Inexact&) {
    return {};  // Only the run knows its variables.
  }
  return names;
}

}  // namespace

std::vector<Link> link_downloads(const Outline& outline, Steps& steps, const Draft& draft) {
  std::vector<Link> links;
  for (std::size_t i = steps.size(); i-- > 0;) {
    const Node& node = steps[i].node;
    if (!is_download(node) || !condition_in(node).is_always(true)) {
      continue;
    }
    const Term name = artifact_name(outline.job, steps, i, draft.jobs);
    const auto found = find_upload(outline.job, name, draft);
    if (!found || !draft.jobs.depends_on(draft.jobs.named(outline.job.name),
                                         draft.jobs.named(found->first->job.name))) {
      continue;
    }
    const auto [giver, upload] = *found;
    const auto path = path_of_upload(*giver, upload, draft.jobs);
    const auto need = need_for(outline, *giver, name);
    const auto script =
        path ? script_to_copy(*path, known_input(outline.job, steps, i, "path", draft.jobs))
             : std::nullopt;
    if (!script || !need || is_used_earlier(steps, i, *path) ||
        (!script->empty() && has_own_files_at(*path, steps, draft.workflows.repository()))) {
      continue;
    }
    links.push_back({giver->job.name, upload, *need});
    Node copy;
    copy.layout = node.layout;
    copy["name"] =
        node.find("name") ? member(node, "name") : Node::of("Take the files of " + giver->job.name);
    if (node.find("id")) {
      copy["id"] = member(node, "id");
    }
    copy["run"] = Node::of(script->empty() ? "ls -d " + *path : *script);
    copy["shell"] = Node::of("bash");
    steps[i] = {.node = copy, .open = copy, .stands_for_need = true, .is_idle = script->empty()};
  }
  return links;
}

void note_downloads(const Job& job, const Steps& steps, Draft& draft) {
  const Steps& own = job.why_kept ? plain_steps_of(job) : steps;
  Strings& wildcards = draft.downloads[job.root];
  if (job.why_kept &&
      (job.node.find("uses") || contains(all_text(member(job.node, "steps")), "./"))) {
    wildcards.emplace_back("*");
  }
  for (const Step& step : own) {
    if (is_download(step.node)) {
      wildcards.push_back(
          wildcard_for(term_in(step.with(step.with("name").is_null() ? "pattern" : "name"))));
    }
  }
}

Strings take_uploads(const Outline& outline, Steps& steps, const Draft& draft, Strings& notes) {
  const auto demand = draft.demands.find(outline.job.name);
  Strings outputs;
  for (const std::size_t upload :
       demand == draft.demands.end() ? std::set<std::size_t>() : demand->second.uploads) {
    add_unique(outputs, path_of_upload(outline, upload, draft.jobs).value());
    const Term name = artifact_name(outline.job, outline.steps, upload, draft.jobs);
    const auto is_same = [&](const Step& step) { return step.node == outline.steps[upload].node; };
    if (std::ranges::none_of(draft.downloads.at(outline.job.root),
                             std::bind_front(may_overlap, wildcard_for(name)))) {
      steps.erase(std::ranges::find_if(steps, is_same));
      notes.push_back(fmt::format(
          "The artifact `{}` is its `outputs` now, which must exist when its stages end.",
          name.as_template()));
    }
  }
  return outputs;
}

void rename_clashing_artifacts(Jobs& jobs, std::map<std::string, Outline>& outlines) {
  std::map<std::string, const Workflow*> owners;
  std::set<std::pair<std::string, const Workflow*>> clashes;
  for (Job& listed :
       jobs.all) {  // A job's uploads come before the downloads of those that follow it.
    Steps of_kept = listed.why_kept ? plain_steps_of(listed) : Steps();
    Job& job = listed.why_kept ? listed : outlines.at(listed.name).job;
    Steps& steps = listed.why_kept ? of_kept : outlines.at(listed.name).steps;
    for (const auto& [step, name] : artifacts_of(job, steps, jobs)) {
      const std::string wildcard = wildcard_for(name);
      if (is_upload(steps[step].node) &&
          owners.try_emplace(name.source(), job.root).first->second != job.root) {
        clashes.emplace(wildcard, job.root);
      }
      const auto clashes_too = [&](const auto& clash) {
        return clash.second == job.root && matches_wildcard(clash.first, wildcard);
      };
      if (name == Term::of("")) {
        add_unique(job.notes,
                   "It downloads artifacts without naming them, and may now get those of other "
                   "workflows and of ci-driver too.");
      } else if (std::ranges::any_of(clashes, clashes_too)) {
        const Node renamed =
            node_of(Term::text_of({name, Term::of("-" + as_name(job.root->stem()))}));
        (listed.why_kept ? job.node["steps"].items[step] : steps[step].node)["with"]["name"] =
            renamed;
        add_unique(job.notes,
                   fmt::format("Another workflow has an artifact `{}` too, so this one's is `{}`.",
                               name.as_template(), renamed.text));
      }
    }
  }
}

}  // namespace ci_driver::importer
