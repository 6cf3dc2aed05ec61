#include "ci_driver/plan/links.hpp"

#include "ci_driver/base/files.hpp"

namespace ci_driver::plan {
namespace {

constexpr std::size_t k_most_chained_routes = 1024;

using LinksByTarget = std::multimap<std::string, std::string, std::less<>>;
using Link = LinksByTarget::value_type;

/// A path to a file, and the links that it passes through.
struct Route {
  std::string path;
  std::vector<const Link*> links;
};

bool leads_upwards(const Link* link) {
  return link->first.empty() || link->second.starts_with(link->first + "/");
}

/// Going round in a circle gives endless paths, and reaches no further file.
bool goes_round(const Route& route, const Link& link) {
  return has(route.links, &link) ||
         (leads_upwards(&link) && std::ranges::any_of(route.links, leads_upwards));
}

/// Adds the routes that are one link longer than `route`.
void extend(const Route& route, bool is_submodule, const LinksByTarget& links,
            std::vector<Route>& routes) {
  const auto add = [&](const Link& link, std::string_view rest) {
    if (!goes_round(route, link)) {
      routes.push_back({link.second + std::string(rest), route.links});
      routes.back().links.push_back(&link);
    }
  };
  const std::string rooted = "/" + route.path;
  for (std::size_t end = 0; end <= rooted.size();) {
    const auto [first, last] = links.equal_range(
        std::string_view(route.path).substr(0, std::max<std::size_t>(end, 1) - 1));
    std::for_each(first, last, [&](const Link& link) { add(link, rooted.substr(end)); });
    end = end == rooted.size() ? end + 1 : std::min(rooted.find('/', end + 1), rooted.size());
  }
  if (is_submodule) {  // In ASCII, '0' follows '/'.
    std::for_each(links.lower_bound(route.path + "/"), links.lower_bound(route.path + "0"),
                  [&](const Link& link) { add(link, ""); });
  }
}

}  // namespace

std::optional<std::string> link_target(const std::string& path, const std::string& text) {
  Strings parts = words((fs::path(path).parent_path() / text).lexically_normal().native(), "/");
  std::erase(parts, ".");
  const bool is_outside = text.starts_with('/') || has(parts, "..");
  return is_outside ? std::nullopt : std::optional(join(parts, "/"));
}

void Links::add(const std::string& path, const std::string& target) {
  const auto [first, last] = m_by_target.equal_range(target);
  // A tree's links come in order, so this finds those of a tree that is read again.
  if (first == last || std::prev(last)->second < path) {
    m_by_target.emplace(target, path);
    m_targets.emplace(path, target);
  }
}

void Links::add_unreadable(const std::string& path) {
  add_unique(m_unreadable, path);
}

Strings Links::targets() const {
  if (!m_unreadable.empty()) {
    return {""};
  }
  Strings targets;
  for (const auto& [target, path] : m_by_target) {
    if (targets.empty() || targets.back() != target) {
      targets.push_back(target);
    }
  }
  return targets;
}

const std::string* Links::target_of(std::string_view path) const {
  const auto found = m_targets.find(path);
  return found == m_targets.end() ? nullptr : &found->second;
}

bool Links::may_lead_to(std::string_view path) const {
  if (m_by_target.empty() || !m_unreadable.empty()) {
    return !m_unreadable.empty();
  }
  for (std::size_t end = 0; end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (m_by_target.contains(path.substr(0, end))) {
      return true;
    }
  }
  return m_by_target.contains(path);
}

std::optional<Strings> Links::aliases(std::string_view path, bool is_submodule) const {
  std::vector<Route> routes;
  for (const std::string& unreadable : m_unreadable) {
    routes.push_back({unreadable, {}});
  }
  extend({std::string(path), {}}, is_submodule, m_by_target, routes);
  const std::size_t most = routes.size() + m_by_target.size() + k_most_chained_routes;
  Strings aliases;
  while (aliases.size() < routes.size()) {
    if (routes.size() > most) {
      return std::nullopt;
    }
    const Route route = std::move(routes[aliases.size()]);
    aliases.push_back(route.path);
    extend(route, is_submodule, m_by_target, routes);
  }
  return aliases;
}

}  // namespace ci_driver::plan
