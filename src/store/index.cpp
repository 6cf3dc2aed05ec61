#include "ci_driver/store/index.hpp"

#include <map>
#include <unordered_map>

#include <sys/stat.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/store/entry.hpp"
#include "field_reader.hpp"

namespace ci_driver::store {
namespace {

using Kind = Node::Kind;

class Scanner {
public:
  explicit Scanner(fs::path root) : m_root(std::move(root)) {}

  Index scan() && {
    add("");
    return std::move(m_index);
  }

private:
  void add(const std::string& path) {
    // A small record is still scanned after a signal.
    if (constexpr std::size_t small = 256; m_index.size() > small) {
      throw_if_interrupted();
    }
    Node node{.path = path, .content = m_index.size()};
    const fs::path file = node.in(m_root);
    struct stat status{};
    if (::lstat(file.c_str(), &status) != 0) {
      throw InfraError("cannot read {}: {}", file.string(), errno_text());
    }
    node.mode = status.st_mode & ACCESSPERMS;
    node.modified = nanoseconds(status.st_mtim);
    if (S_ISDIR(status.st_mode)) {
      node.kind = Kind::folder;
      m_index.push_back(node);
      add_children(file, path.empty() ? "" : path + "/");
    } else if (S_ISLNK(status.st_mode)) {
      node.kind = Kind::symlink;
      node.target = fs::read_symlink(file);
      m_index.push_back(node);
    } else if (S_ISREG(status.st_mode)) {
      const auto [first, is_new] =
          m_inodes.try_emplace({status.st_dev, status.st_ino}, node.content);
      node.kind = is_new ? Kind::file : Kind::hard_link;
      node.size = is_new ? static_cast<std::uint64_t>(status.st_size) : 0;
      node.content = first->second;
      m_index.push_back(node);
    }
  }

  void add_children(const fs::path& folder, const std::string& prefix) {
    Strings names;
    for (const fs::directory_entry& child : fs::directory_iterator(folder)) {
      names.push_back(child.path().filename());
    }
    std::ranges::sort(names);
    for (const std::string& name : names) {
      add(prefix + name);
    }
  }

  fs::path m_root;
  Index m_index;
  std::map<std::pair<dev_t, ino_t>, std::size_t> m_inodes;
};

/// Only a folder of the tree can be a parent, so nothing is ever written through a link.
bool has_a_place(std::string_view path, const std::unordered_map<std::string_view, Kind>& earlier) {
  const std::size_t slash = path.rfind('/');
  const std::string_view name = path.substr(slash + 1);
  const auto parent = earlier.find(slash == std::string_view::npos ? "" : path.substr(0, slash));
  return slash != 0 && !name.empty() && name != "." && name != ".." && parent != earlier.end() &&
         parent->second == Kind::folder;
}

bool is_consistent(const Node& node, const Index& earlier) {
  if (node.mode > ACCESSPERMS || (node.kind != Kind::file && node.size != 0)) {
    return false;
  }
  if (node.kind == Kind::hard_link) {
    return node.content < earlier.size() && earlier[node.content].kind == Kind::file;
  }
  return node.content == earlier.size() &&
         has(std::array{Kind::folder, Kind::file, Kind::symlink}, node.kind) &&
         (node.kind == Kind::symlink) != node.target.empty();
}

}  // namespace

Index scan(const fs::path& root) {
  return Scanner(root).scan();
}

std::string encode(const Index& index) {
  std::string bytes;
  for (const Node& node : index) {
    fmt::format_to(std::back_inserter(bytes), "{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}{0}", '\0',
                   static_cast<char>(node.kind), node.path, node.mode, node.modified, node.size,
                   node.target, node.content);
  }
  return bytes;
}

Index decode(std::string_view bytes) {
  Index index;
  std::unordered_map<std::string_view, Kind> kinds;
  std::uint64_t room = k_largest_tree;
  for (FieldReader fields(bytes); !fields.at_end();) {
    const std::string_view kind = fields.text();
    const std::string_view path = fields.text();
    Node node{static_cast<Kind>(kind.size() == 1 ? kind.front() : '?'), std::string(path)};
    fields.read(node.mode);
    fields.read(node.modified);
    fields.read(node.size);
    node.target = fields.text();
    fields.read(node.content);
    if (!is_consistent(node, index) || !(index.empty() ? path.empty() : has_a_place(path, kinds)) ||
        !kinds.emplace(path, node.kind).second) {
      throw Damaged("its index has a name that does not belong in the tree");
    }
    if (node.size > room || index.size() == k_most_nodes) {
      throw Damaged("it unpacks past the limit of {} and {} names", format_size(k_largest_tree),
                    k_most_nodes);
    }
    room -= node.size;
    index.push_back(std::move(node));
  }
  if (index.empty()) {
    throw Damaged("its index is empty");
  }
  return index;
}

}  // namespace ci_driver::store
