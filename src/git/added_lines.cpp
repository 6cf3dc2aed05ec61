#include <git2/sys/hashsig.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/git/repository.hpp"
#include "library.hpp"

namespace ci_driver::git {
namespace {

using Signature = Handle<git_hashsig, git_hashsig_free>;
using Stretches = AddedLines::mapped_type;

constexpr std::size_t k_largest_source = 16 * k_mebibyte;
constexpr std::size_t k_most_rename_sources = 1000;
constexpr int k_least_similarity = 50;  // git's own.

std::string blob_text(git_repository* repository, const std::optional<Version>& version) {
  if (!version || version->mode == k_submodule_mode) {
    return "";
  }
  git_oid id;
  git_oid_fromraw(&id, reinterpret_cast<const unsigned char*>(version->id.data()));
  const auto blob =
      acquire<Handle<git_blob, git_blob_free>>("read a file", git_blob_lookup, repository, &id);
  const std::size_t size = git_blob_rawsize(blob.get());
  return size > k_largest_source
             ? ""
             : std::string(static_cast<const char*>(git_blob_rawcontent(blob.get())), size);
}

Signature signature_of(const std::string& text) {
  return acquire<Signature>("compare two files", git_hashsig_create, text.data(), text.size(),
                            GIT_HASHSIG_ALLOW_SMALL_FILES);
}

struct Removed {
  std::string text;
  Signature signature;
};

/// The content that a new file had before it was renamed; empty if the file is really new.
std::string earlier_self(const std::string& text, const std::vector<Removed>& removed) {
  const Signature own = signature_of(text);
  std::pair<int, const std::string*> best{k_least_similarity - 1, nullptr};
  for (const Removed& file : removed) {
    if (const int similarity = git_hashsig_compare(own.get(), file.signature.get());
        similarity > best.first) {
      best = {similarity, &file.text};
    }
  }
  return best.second ? *best.second : "";
}

Stretches added_stretches(const std::string& before, const std::string& after) {
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.context_lines = 0;
  options.flags = GIT_DIFF_INDENT_HEURISTIC;
  const auto patch = acquire<Handle<git_patch, git_patch_free>>(
      "compare two files", git_patch_from_buffers, before.data(), before.size(), "", after.data(),
      after.size(), "", &options);
  Stretches stretches;
  for (std::size_t i = 0; i < git_patch_num_hunks(patch.get()); ++i) {
    const git_diff_hunk* hunk = nullptr;
    check(git_patch_get_hunk(&hunk, nullptr, patch.get(), i), "compare two files");
    if (hunk->new_lines > 0) {
      stretches.emplace_back(hunk->new_start, hunk->new_start + hunk->new_lines - 1);
    }
  }
  return stretches;
}

}  // namespace

AddedLines Repository::added_lines(const std::string& base, const std::string& head,
                                   const Edits& edits, const Strings& paths) const {
  const auto version_now = [&](const std::string& path) {
    return edits.contains(path) ? edits.at(path) : version_at(head, path);
  };
  std::vector<Removed> removed;
  for (const std::string& path : paths) {
    if (removed.size() < k_most_rename_sources && !version_now(path)) {
      std::string text = blob_text(m_handle.get(), version_at(base, path));
      Signature signature = signature_of(text);
      removed.push_back({std::move(text), std::move(signature)});
    }
  }
  const fs::path folder = fs::path(git_repository_workdir(m_handle.get())) / m_prefix;
  AddedLines lines;
  for (const std::string& path : paths) {
    const std::string after = edits.contains(path)
                                  ? try_read_file(folder / path, k_largest_source).value_or("")
                                  : blob_text(m_handle.get(), version_now(path));
    const auto before = version_at(base, path);
    if (Stretches added = added_stretches(
            before ? blob_text(m_handle.get(), before) : earlier_self(after, removed), after);
        !added.empty()) {
      lines[path] = std::move(added);
    }
  }
  return lines;
}

}  // namespace ci_driver::git
