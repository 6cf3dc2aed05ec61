#include "library.hpp"

#include <array>

#include "ci_driver/base/error.hpp"

// In the static build, the linker puts this in place of libgit2's loading of certificates.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __wrap_git_mbedtls_stream_global_init() {
  return 0;
}

namespace ci_driver::git {
namespace {

struct Library {
  Library() {
    check(git_libgit2_init(), "start libgit2");
    // Sparse and blobless clones declare these. Neither alters how commits and trees are read.
    std::array extensions{"worktreeconfig", "partialclone", "preciousobjects", "relativeworktrees"};
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions.data(), extensions.size());
    // In a container another user owns the checkout. git refuses that because a repository's
    // configuration can run programs; libgit2 runs none.
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    // Each tree is read once, and zlib's checksum already finds damage.
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_TREE, std::size_t{0});
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { git_libgit2_shutdown(); }
};

}  // namespace

void start_library() {
  static const Library library;
}

void check(int code, std::string_view what) {
  if (code < 0) {
    const git_error* error = git_error_last();
    throw InfraError("cannot {}: {}", what, error ? error->message : "libgit2 gave no reason");
  }
}

git_oid parse_id(const std::string& hex) {
  git_oid id;
  check(git_oid_fromstr(&id, hex.c_str()), "read an object id");
  return id;
}

std::string hex_of(const git_oid& id) {
  return git_oid_tostr_s(&id);
}

std::string_view bytes_of(const git_oid& id) {
  return {reinterpret_cast<const char*>(id.id), sizeof id.id};
}

}  // namespace ci_driver::git
