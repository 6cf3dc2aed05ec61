#include "layout.hpp"

#include <cerrno>
#include <cstdio>
#include <ranges>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/parallel.hpp"

namespace ci_driver::store {
namespace {

using Kind = Node::Kind;

void check(int code, const std::string& path) {
  if (code != 0) {
    throw InfraError("cannot make {}: {}", path, errno_text());
  }
}

void lay_out(const Index& index, const fs::path& files, const fs::path& parent,
             const std::string& root, TimeFloor floor) {
  const Fd from = open_folder(files);
  const Fd into = open_folder(parent);
  const auto name_of = [&](const Node& node) {
    return node.path.empty() ? root : root + "/" + node.path;
  };
  const auto set_time = [&](const Node& node, const std::string& name) {
    check(::utimensat(into.get(), name.c_str(), modified_at(lifted_time(node, floor)).data(),
                      AT_SYMLINK_NOFOLLOW),
          name);
  };
  auto folders =
      index | std::views::filter([](const Node& node) { return node.kind == Kind::folder; });
  for (const Node& node : folders) {
    check(::mkdirat(into.get(), name_of(node).c_str(), S_IRWXU), node.path);
  }
  for_each_node(index, [&](const Node& node) {
    const std::string name = name_of(node);
    if (node.kind == Kind::symlink) {
      check(::symlinkat(node.target.c_str(), into.get(), name.c_str()), name);
      set_time(node, name);
    } else if (node.kind != Kind::folder) {
      check(::linkat(from.get(), std::to_string(node.content).c_str(), into.get(), name.c_str(), 0),
            name);
    }
  });
  for (const Node& node : std::views::reverse(folders)) {
    set_time(node, name_of(node));
    // Moving a folder takes the right to write to it, so the root gets its mode last of all.
    check(node.path.empty() ? 0 : ::fchmodat(into.get(), name_of(node).c_str(), node.mode, 0),
          node.path);
  }
}

}  // namespace

void for_each_node(const Index& index, const std::function<void(const Node&)>& visit) {
  constexpr std::size_t batch = 256;
  constexpr std::size_t most_threads = 4;
  in_parallel((index.size() + batch - 1) / batch, std::min(usable_cpus(), most_threads),
              [&](std::size_t turn) {
                if (turn > 0) {
                  throw_if_interrupted();
                }
                std::ranges::for_each(
                    index | std::views::drop(turn * batch) | std::views::take(batch), visit);
              });
}

void set_file_times(const Index& index, const fs::path& files, TimeFloor from, TimeFloor to) {
  if (!from && !to) {
    return;
  }
  const Fd folder = open_folder(files);
  for_each_node(index, [&](const Node& node) {
    if (node.kind == Kind::file && node.modified < std::max(from, to)) {
      check(::utimensat(folder.get(), std::to_string(node.content).c_str(),
                        modified_at(lifted_time(node, to)).data(), 0),
            node.path);
    }
  });
}

Staging::Staging(fs::path destination)
    : m_destination(std::move(destination)),
      m_folder(m_destination.parent_path() /
               fmt::format(".{}.ci-driver", m_destination.filename().string())) {
  fs::create_directories(m_destination.parent_path());
  m_lock = open_folder(m_destination.parent_path());
  while (::flock(m_lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    sleep_unless_interrupted(std::chrono::milliseconds(5));
  }
  remove_tree(m_folder);
  fs::create_directories(scratch());
}

Staging::~Staging() {
  std::ignore = try_remove_tree(m_folder);
}

bool Staging::can_link_from(const fs::path& folder) const {
  // Two mounts of one file system have one device, and still refuse links between them.
  const fs::path probe = m_folder / "probe";
  const fs::path link = folder / "probe";
  append_file(probe, "");
  ::unlink(link.c_str());
  return ::link(probe.c_str(), link.c_str()) == 0 && ::unlink(link.c_str()) == 0;
}

void Staging::install(const Index& index, const fs::path& files, TimeFloor floor) {
  lay_out(index, files, m_folder, "tree", floor);
  const fs::path tree = m_folder / "tree";
  if (::renameat2(AT_FDCWD, tree.c_str(), AT_FDCWD, m_destination.c_str(), RENAME_EXCHANGE) != 0) {
    remove_tree(m_destination);
    fs::rename(tree, m_destination);
  }
  if (index.front().kind == Kind::folder) {
    check(::chmod(m_destination.c_str(), index.front().mode), m_destination);
  }
  remove_tree(m_folder);
}

std::vector<std::size_t> files_of(const Index& index) {
  std::vector<std::size_t> positions;
  for (const Node& node : index) {
    if (node.kind == Kind::file) {
      positions.push_back(node.content);
    }
  }
  return positions;
}

}  // namespace ci_driver::store
