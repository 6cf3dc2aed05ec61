#include <map>

#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "passes.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

/// Jobs, caches, wheels, assets, platforms and tags: a selector or a need could mean any of them.
class Namespace {
public:
  explicit Namespace(Diagnostics& diagnostics) : m_reader(diagnostics) {}

  void declare(const std::string& name, const Span& span, std::string_view kind) {
    m_reader.check_name(name, span);
    if (name == "all" || name == "gpu" || k_tiers.parse(name)) {
      m_reader.diagnostics.error(
          span, fmt::format("'{}' is a built-in selector, and cannot name {}", name, kind));
    }
    const auto& [first_kind, first_span] = m_declared.try_emplace(name, kind, span).first->second;
    if (first_kind != kind) {
      m_reader.diagnostics.error(
          span,
          fmt::format("'{}' already names {}, on line {}", name, first_kind, first_span.line()),
          "jobs, caches, wheels, assets, folders, platforms and tags share one namespace");
    }
  }

private:
  Reader m_reader;
  std::map<std::string, std::pair<std::string_view, Span>> m_declared;
};

void declare_platform(Namespace& names, const Platform& platform, Diagnostics& diagnostics) {
  // A GPU platform or tag may be called `gpu`: the built-in selector picks it anyway.
  const auto declare = [&](const std::string& name, const Span& span, std::string_view kind) {
    if (name != "gpu" || !platform.gpu) {
      names.declare(name, span, kind);
    }
  };
  declare(platform.name, platform.span, "a platform");
  for (const LocatedString& tag : platform.tags) {
    declare(tag.value, tag.span, "a tag");
  }
  if (platform.name == "report") {
    diagnostics.error(platform.span, "'report' cannot name a platform: ID-report.yml is reserved");
  }
}

/// GitHub's job ids have fewer characters than our names, no case, and a limit.
void check_callers(const Matrix& matrix, Diagnostics& diagnostics) {
  constexpr std::size_t longest = 99;
  std::map<std::string, std::string> owners;
  for (const auto& job : matrix.jobs) {
    const std::string caller = caller_id(*job);
    const std::string& owner = owners.try_emplace(lower_ascii(caller), job->id()).first->second;
    if (owner != job->id()) {
      diagnostics.error(
          job->span,
          fmt::format("{} and {} would both be the workflow's job '{}'", owner, job->id(), caller),
          "rename one of them");
    } else if (caller.size() > longest) {
      diagnostics.error(
          job->span,
          fmt::format("{} is longer than GitHub's limit of {} for a job id", job->id(), longest));
    }
  }
}

}  // namespace

void check_names(const Matrix& matrix, Diagnostics& diagnostics) {
  Namespace names(diagnostics);
  for (const auto& platform : matrix.platforms) {
    declare_platform(names, *platform, diagnostics);
  }
  for (const Wheels& wheels : matrix.wheels) {
    names.declare(wheels.name, wheels.span, "a wheel set");
  }
  for (const Asset& asset : matrix.assets) {
    names.declare(asset.name, asset.span, "an asset");
  }
  for (const Folder& folder : matrix.folders) {
    names.declare(folder.name, folder.span, "a folder");
  }
  for (const auto& job : matrix.jobs) {
    names.declare(job->name, job->span, job->is_cache() ? "a cache" : "a job");
    for (const LocatedString& tag : job->tags) {
      names.declare(tag.value, tag.span, "a tag");
    }
    for (const auto& [area, span] : job->areas.value_or(LocatedStrings())) {
      if (!find_named(matrix.areas, area)) {
        diagnostics.error(span, fmt::format("unknown area '{}'", area),
                          suggest(area, names_of(matrix.areas)));
      }
    }
  }
  for (const auto& area : matrix.areas) {
    Reader(diagnostics).check_name(area.name, area.span);
  }
  check_callers(matrix, diagnostics);
}

void check_selectors(const Matrix& matrix, Diagnostics& diagnostics) {
  for (const Rule& rule : matrix.rules) {
    for (const LocatedStrings* selectors : {&rule.add, &rule.remove}) {
      for (const auto& [selector, span] : *selectors) {
        if (!is_known_selector(matrix, selector)) {
          diagnostics.error(span, fmt::format("'{}' selects nothing", selector),
                            suggest_selector(matrix, selector));
        }
      }
    }
  }
}

}  // namespace ci_driver::matrix
