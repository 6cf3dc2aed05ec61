#include "ci_driver/inputs/members.hpp"

#include <map>

#include <unistd.h>

#include "ci_driver/archive/zip_digest.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {
namespace {

/// Whether a path is among a machine's own software and shared data, which every runner should
/// have.
bool is_installed(const fs::path& target) {
  const Strings folders = words("/usr /bin /sbin /lib /lib64 /opt /etc /nix /mnt /media /srv");
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) { return lies_in(target, folder); });
}

std::string digest_of_output(const std::string& path, const fs::path& file) {
  const auto of_files =
      path.ends_with(".whl") ? archive::digest_of_zipped_files(file) : std::nullopt;
  return of_files ? "wheel " + *of_files : sha256_of_file(file);
}

class MemberLister {
public:
  explicit MemberLister(const Products& products) : m_products(products) {}

  std::vector<archive::Member> list() && {
    for (const std::string& root : m_products.roots) {
      add(root, m_products.workspace / root);
    }
    return std::move(m_members);
  }

private:
  void add(const std::string& path, const std::string& source) {
    // A source file beside the products is in every checkout, and unpacking it could undo an edit.
    if (m_products.tracked && m_products.tracked->contains(path) &&
        (!m_products.is_fresh(source) || path.ends_with("/.git"))) {
      return;
    }
    if (m_members.size() == k_most_nodes) {
      throw UserError("its products have more than {} names, among them {}", k_most_nodes, path);
    }
    const mode_t mode = status_of(source).st_mode;
    if (S_ISLNK(mode)) {
      add_link(path, source);
    } else if (S_ISREG(mode) || S_ISDIR(mode)) {  // A socket or a pipe means nothing elsewhere.
      m_members.push_back({path, source});
    }
    if (S_ISDIR(mode)) {
      add_children(path, source);
    }
  }

  void add_children(const std::string& path, const std::string& source) {
    if (::access(source.c_str(), R_OK | X_OK) != 0) {
      throw InfraError("cannot read {}: {}", source, errno_text());
    }
    for (const std::string& name : names_in(source)) {
      if (name != k_state_folder) {
        add(fmt::format("{}/{}", path, name), fmt::format("{}/{}", source, name));
      }
    }
  }

  void add_link(const std::string& path, const fs::path& source) {
    const fs::path text = fs::read_symlink(source);
    std::error_code dangles;
    const fs::path target = fs::canonical(source, dangles);
    const fs::path folder = fs::path(path).parent_path();
    if (dangles) {
      m_members.push_back({path, source, text});
    } else if (const auto there = place_of(target)) {
      const bool is_sound =
          text.is_relative() && leads_to((folder / text).lexically_normal(), target);
      m_members.push_back({path, source, is_sound ? text : there->lexically_relative(folder)});
    } else if (must_travel(target, source)) {
      m_places.emplace(target, path);
      add(path, target);
    } else {
      m_members.push_back({path, source, text.is_absolute() ? text : target});
    }
  }

  /// Whether `path` will be in another workspace, and is `target` here.
  bool leads_to(const fs::path& path, const fs::path& target) {
    std::error_code missing;
    const fs::path file = m_products.workspace / path;
    return !has(path, "..") && fs::canonical(file, missing) == target &&
           place_of(fs::canonical(file.parent_path(), missing) / file.filename()) == path;
  }

  /// Where another workspace will have the file that is really at `target`.
  std::optional<fs::path> place_of(const fs::path& target) {
    if (m_places.empty()) {
      for (const std::string& root : m_products.roots) {
        const fs::path file = m_products.workspace / root;
        m_places.emplace(fs::canonical(file.parent_path()) / file.filename(), root);
      }
    }
    for (fs::path above = target; above.has_relative_path(); above = above.parent_path()) {
      if (const auto found = m_places.find(above); found != m_places.end()) {
        return above == target ? found->second : found->second / target.lexically_relative(above);
      }
    }
    const fs::path path = target.lexically_relative(m_products.workspace);
    return lies_in(target, m_products.workspace) && comes_anyway(path) ? std::optional(path)
                                                                       : std::nullopt;
  }

  [[nodiscard]] bool comes_anyway(const std::string& path) const {
    if (const Paths* tracked = m_products.tracked) {
      const auto below = tracked->lower_bound(path + "/");
      if (tracked->contains(path) || (below != tracked->end() && below->starts_with(path + "/"))) {
        return true;
      }
    }
    return path == "." || std::ranges::any_of(m_products.of_needs, [&](const std::string& place) {
             return matrix::paths_overlap(path, place) || matches_wildcard(place, path);
           });
  }

  [[nodiscard]] bool must_travel(const fs::path& target, const fs::path& link) const {
    const bool is_endless = lies_in(link, target) || lies_in(m_products.workspace, target);
    const bool is_content = fs::is_directory(target) || fs::is_regular_file(target);
    return is_content && !is_endless && !lies_in(target, "/proc") && !lies_in(target, "/sys") &&
           (!is_installed(target) || lies_in(target, m_products.workspace) ||
            m_products.is_fresh(target));
  }

  const Products& m_products;
  std::vector<archive::Member> m_members;
  std::map<fs::path, fs::path> m_places;  ///< From real paths to members' paths.
};

}  // namespace

bool Products::is_fresh(const fs::path& file) const {
  return nanoseconds(status_of(file).st_ctim) >= started;
}

std::vector<archive::Member> list_members(const Products& products) {
  return MemberLister(products).list();
}

void materialize(const fs::path& workspace, const std::vector<archive::Member>& members) {
  for (const auto& [path, source, link] : members) {
    const fs::path file = workspace / path;
    if (source == file && (link.empty() || fs::read_symlink(file) == link)) {
      continue;
    }
    const WritableFolder parent(file.parent_path());
    fs::remove(file);  // It is a link, if it is there.
    if (link.empty()) {
      copy_node(source, file);
    } else {
      fs::create_symlink(link, file);
    }
  }
}

OutputManifest::OutputManifest(const std::vector<archive::Member>& members)
    : m_entries(members.size()) {
  in_parallel(members.size(), usable_cpus(), [&](std::size_t i) {
    const auto& [path, source, link] = members[i];
    const mode_t mode = status_of(source).st_mode;
    m_entries[i] = {path, mode, S_ISREG(mode) ? digest_of_output(path, source) : link};
  });
  std::ranges::sort(m_entries, {}, &Entry::path);
}

std::string OutputManifest::digest() const {
  Hasher hash;
  for (const auto& [path, mode, content] : m_entries) {
    hash.add(path, fmt::format("{:o} {}", mode, content));
  }
  return hash.hex();
}

StringMap OutputManifest::files() const {
  StringMap files;
  for (const auto& [path, mode, content] : m_entries) {
    if (!S_ISDIR(mode)) {
      files.emplace_hint(files.end(), path, sha256(fmt::format("{:o} {}", mode, content)));
    }
  }
  return files;
}

StringMap OutputManifest::links() const {
  StringMap links;
  for (const auto& [path, mode, content] : m_entries) {
    if (S_ISLNK(mode)) {
      const fs::path target = (fs::path(path).parent_path() / content).lexically_normal();
      links[path] = target.has_filename() ? target : target.parent_path();
    }
  }
  return links;
}

}  // namespace ci_driver::inputs
