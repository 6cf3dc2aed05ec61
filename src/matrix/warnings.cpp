#include <set>

#include <fmt/core.h>

#include "ci_driver/base/path_matcher.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

/// Whether an expression anywhere in the file may read `changed.AREA` or `touched.AREA`.
bool is_mentioned(const Named<PathList>& area) {
  const std::string text = lower_ascii(area.span.source->text);
  const std::string name = lower_ascii(area.name);
  return std::ranges::any_of(Strings{"changed", "touched"}, [&](const std::string& context) {
    return contains(text, context + "." + name) || contains(text, context + "['" + name + "']");
  });
}

void warn_of_unnamed_git_tags(const Matrix& matrix, Diagnostics& diagnostics) {
  const auto for_tag = std::ranges::find_if(matrix.jobs, &Job::runs_for_git_tag);
  if (for_tag != matrix.jobs.end() && matrix.git_tags.empty()) {
    diagnostics.warning((*for_tag)->span,
                        fmt::format("no git tag starts job '{}'", (*for_tag)->name),
                        "name the tags at the top level, as in 'git-tags: v*'");
  }
}

/// Patterns start at the root and `*` stops at a slash, so an idle one often lacks just a `**/`.
std::string suggest_deeper(const Pattern& idle, const Strings& files) {
  const std::string sign = idle.subtracts() ? "!" : "";
  const std::string text = idle.text().substr(sign.size());
  const std::size_t name = text.rfind('/') + 1;
  for (const std::string& deeper :
       {text.substr(0, name) + "**/" + text.substr(name), "**/" + text}) {
    try {
      PathMatcher matcher({{Pattern::parse(deeper)}});
      if (std::ranges::any_of(files, std::bind_front(&PathMatcher::any_holds, &matcher))) {
        return fmt::format("did you mean '{}{}'?", sign, deeper);
      }
    } catch (const SyntaxError&) {
      continue;  // It does not fit there, as before `./`.
    }
  }
  return "";
}

void warn_of_unused_params(const Matrix& matrix, Diagnostics& diagnostics) {
  for (const Param& param : matrix.params) {
    if (!diagnostics.has_errors() && !matrix.reads.has({"params", param.name})) {
      diagnostics.warning(param.span, fmt::format("nothing uses parameter '{}'", param.name),
                          fmt::format("an expression reads it as 'params.{}'", param.name));
    }
  }
}

}  // namespace

void warn_of_unused(const Matrix& matrix, Diagnostics& diagnostics) {
  std::set<std::string> areas;
  std::set<std::string> used;
  for (const auto& job : matrix.jobs) {
    for (const LocatedString& area : job->areas.value_or(LocatedStrings())) {
      areas.insert(area.value);
    }
    if (!job->is_cache() || !job->cache().anywhere) {
      used.insert(job->platform->name);
    }
  }
  for (const Cell& cell : matrix.cells) {
    for (const Wheels& wheels : matrix.wheels_of(cell)) {
      used.insert(wheels.name);
    }
    for (const Asset& asset : matrix.assets_of(cell)) {
      used.insert(asset.name);
    }
    for (const std::size_t need : cell.needs()) {
      used.insert(matrix.cells[need].job->name);
    }
  }
  for (const auto& area : matrix.areas) {
    if (!areas.contains(area.name) && !is_mentioned(area)) {
      diagnostics.warning(area.span, fmt::format("nothing uses area '{}'", area.name),
                          "until a job lists it, a change there runs every job");
    }
  }
  const auto warn_unless_used = [&](const auto& thing, std::string_view kind) {
    if (!used.contains(thing.name)) {
      diagnostics.warning(thing.span, fmt::format("nothing uses {} '{}'", kind, thing.name));
    }
  };
  for (const auto& platform : matrix.platforms) {
    warn_unless_used(*platform, "platform");
  }
  for (const Wheels& wheels : matrix.wheels) {
    warn_unless_used(wheels, "wheel set");
  }
  for (const Asset& asset : matrix.assets) {
    warn_unless_used(asset, "asset");
  }
  for (const auto& job : matrix.jobs) {
    if (job->is_cache()) {
      warn_unless_used(*job, "cache");
    }
  }
  warn_of_unused_params(matrix, diagnostics);
  warn_of_unnamed_git_tags(matrix, diagnostics);
}

void warn_of_idle_patterns(const Matrix& matrix, const Strings& files, Diagnostics& diagnostics) {
  std::vector<Patterns> singles;
  std::vector<Span> spans;
  std::vector<const Pattern*> globs;  // Null for the name of one file.
  const auto add_file = [&](const std::string& path, const Span& span) {
    singles.push_back({Pattern::exact(path)});
    spans.push_back(span);
    globs.push_back(nullptr);
  };
  const auto add = [&](const PathList& paths) {
    for (std::size_t i = 0; i < paths.patterns.size(); ++i) {
      const Pattern& pattern = paths.patterns[i];
      singles.push_back({pattern.adding()});
      spans.push_back(paths.spans[i]);
      globs.push_back(&pattern);
    }
  };
  add(matrix.ignore);
  if (matrix.driver.kind == Driver::Kind::file) {
    add_file(matrix.driver.source, matrix.driver.span);
  }
  for (const auto& area : matrix.areas) {
    add(area.value);
  }
  for (const Rule& rule : matrix.rules) {
    if (rule.paths) {
      add(*rule.paths);
    }
  }
  for (const auto& job : matrix.jobs) {
    if (job->is_cache()) {
      add(job->cache().key);
    }
    add(job->not_inputs);
    if (job->is_workflow_call() && job->workflow_call().file.value.starts_with("./")) {
      add_file(job->workflow_call().file.value.substr(2), job->workflow_call().file.span);
    }
  }
  for (const Wheels& wheels : matrix.wheels) {
    for (const auto& [file, span] : wheels.requirements.value_or(LocatedStrings())) {
      add_file(file, span);
    }
  }

  PathMatcher matcher(singles);
  std::set<std::size_t> matched;
  for (const std::string& file : files) {
    // A submodule is listed with a final slash.
    const auto lists = file.ends_with('/')
                           ? matcher.below_submodule(file.substr(0, file.size() - 1)).some
                           : matcher.lists_of(matcher.classify(file));
    matched.insert(lists.begin(), lists.end());
  }
  for (std::size_t i = 0; i < singles.size(); ++i) {
    if (!matched.contains(i)) {
      diagnostics.warning(spans[i], fmt::format("'{}' matches no file", singles[i][0].text()),
                          globs[i] ? suggest_deeper(*globs[i], files) : "");
    }
  }
}

}  // namespace ci_driver::matrix
