#include "tree.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/facts/own_files.hpp"

namespace ci_driver::facts {
namespace {

constexpr std::size_t k_most_links_followed = 40;  // As in Linux.

}  // namespace

Patterns products_of(const std::vector<const matrix::Cell*>& cells) {
  Patterns products{Pattern::exact(k_state_folder, true)};
  Strings seen;
  for (const matrix::Cell* cell : cells) {
    if (cell->job->is_cache()) {
      products.push_back(Pattern::exact(cell->job->cache().path.value, true));
    }
    for (const matrix::Folder& folder : cell->folders) {
      if (folder.path) {  // Only the link: a real folder there holds the user's files.
        products.push_back(Pattern::exact(folder.path->value));
      }
    }
    for (const std::string& output : cell->outputs) {
      if (!has(seen, output)) {
        seen.push_back(output);
        products.insert(products.end(),
                        {Pattern::parse("./" + output), Pattern::parse("./" + output + "/")});
      }
    }
  }
  return products;
}

Patterns products_of(const matrix::Matrix& matrix) {
  std::vector<const matrix::Cell*> cells;
  std::ranges::transform(matrix.cells, std::back_inserter(cells),
                         [](const matrix::Cell& cell) { return &cell; });
  return products_of(cells);
}

Patterns made_by_runs(const matrix::Matrix& matrix, const fs::path& workspace) {
  Patterns made = products_of(matrix);
  std::ranges::move(own_files(workspace), std::back_inserter(made));
  return made;
}

std::optional<Checkout> open_checkout(const fs::path& workspace,
                                      const std::optional<Patterns>& edits_less) {
  auto repository = git::Repository::open(workspace);
  if (!repository) {
    return std::nullopt;
  }
  if (!edits_less) {
    return Checkout{*repository, repository->commit("HEAD")};
  }
  const git::Status status(*repository, *edits_less);
  return Checkout{*repository, status.head(), status.edits(), status};
}

Checkout open_workspace(const matrix::Matrix& matrix, const fs::path& workspace,
                        bool uses_work_tree) {
  auto checkout = open_checkout(
      workspace, uses_work_tree ? std::optional(made_by_runs(matrix, workspace)) : std::nullopt);
  if (!checkout) {
    throw InfraError("{} is in no git repository", workspace.string());
  }
  return std::move(*checkout);
}

Tree::Tree(const Checkout& checkout, fs::path workspace)
    : m_checkout(checkout),
      m_head(checkout.head ? checkout.head->id : ""),
      m_workspace(std::move(workspace)) {}

void Tree::for_each_file(const git::FileVisitor& visit) const {
  if (m_checkout.status) {
    m_checkout.status->for_each_file(m_checkout.edits, visit);
  } else {
    m_checkout.repository.for_each_file(m_head, visit);
  }
}

git::Files Tree::files_at(const Strings& places) const {
  return m_checkout.repository.files_at(m_head, m_checkout.edits, places);
}

std::optional<git::Version> Tree::version_at(const std::string& path) const {
  const auto edit = m_checkout.edits.find(path);
  return edit != m_checkout.edits.end() ? edit->second
                                        : m_checkout.repository.version_at(m_head, path);
}

bool Tree::is_committed(const std::string& path) const {
  return m_checkout.repository.version_at(m_head, path).has_value();
}

std::optional<std::string> Tree::read(const std::string& path, const git::Version& version) const {
  if (!m_checkout.edits.contains(path)) {
    return m_checkout.repository.read_blob(version.id);
  }
  if (version.mode != git::k_link_mode) {
    return try_read_file(m_workspace / path);
  }
  std::error_code ignored;
  return fs::read_symlink(m_workspace / path, ignored).string();
}

std::optional<std::string> Tree::target_of(const std::string& link, const std::string& text) const {
  return text.starts_with('/')
             ? plan::link_target("", fs::path(text).lexically_relative(m_workspace))
             : plan::link_target(link, text);
}

Tree::Destination Tree::follow(const std::string& path) const {
  using enum Destination::Kind;
  std::string whole = path;
  std::size_t links = 0;
  for (std::size_t end = 0; end < whole.size();) {
    end = std::min(whole.find('/', end + 1), whole.size());
    const std::string start = whole.substr(0, end);
    const auto version = version_at(start);
    if (!version) {
      continue;
    }
    if (version->mode != git::k_link_mode) {
      if (version->mode == git::k_submodule_mode) {
        return {in_submodule, whole};
      }
      return {end == whole.size() ? file : nothing, whole};
    }
    const auto text = read(start, *version);
    const auto target = text ? target_of(start, *text + whole.substr(end)) : std::nullopt;
    if (!target || ++links > k_most_links_followed) {
      return {outside};
    }
    whole = *target;
    end = 0;
  }
  return {nothing, whole};
}

}  // namespace ci_driver::facts
