#include "ci_driver/archive/archive.hpp"

#include <array>

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/size.hpp"
#include "utf8_locale.hpp"

namespace ci_driver::archive {
namespace {

using Reading = Handle<::archive, archive_read_free>;
using Writing = Handle<::archive, archive_write_free>;

constexpr std::size_t k_block = std::size_t{128} << 10U;

void check(::archive* handle, la_ssize_t code, const fs::path& subject) {
  if (code < ARCHIVE_WARN || (code < 0 && archive_errno(handle) == ENOSPC)) {
    const char* reason = archive_error_string(handle);
    throw InfraError("{}: {}", subject.string(), reason ? reason : "the archive is damaged");
  }
}

void add_content(::archive* out, const fs::path& file) {
  const Fd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, k_block> buffer;
  for (ssize_t size = 0; (size = ::read(fd.get(), buffer.data(), buffer.size())) != 0;) {
    throw_if_interrupted();
    if (size < 0) {
      throw InfraError("cannot read {}: {}", file.string(), errno_text());
    }
    check(out, archive_write_data(out, buffer.data(), static_cast<std::size_t>(size)), file);
  }
}

void add_member(::archive* out, const Member& member) {
  struct stat status{};
  if (::lstat(member.source.c_str(), &status) != 0) {
    throw InfraError("cannot read {}: {}", member.source, errno_text());
  }
  const Handle<archive_entry, archive_entry_free> entry(archive_entry_new());
  archive_entry_copy_stat(entry.get(), &status);
  archive_entry_set_uid(entry.get(), 0);
  archive_entry_set_gid(entry.get(), 0);
  archive_entry_set_pathname(entry.get(), member.path.c_str());
  if (S_ISLNK(status.st_mode)) {
    archive_entry_set_symlink(entry.get(), member.link.c_str());
  }
  check(out, archive_write_header(out, entry.get()), member.source);
  if (S_ISREG(status.st_mode)) {
    add_content(out, member.source);
  }
}

fs::path inside(const fs::path& root, const char* name, const fs::path& archive_file) {
  const fs::path path = name ? name : "";
  if (path.empty() || path.is_absolute() || has(path, "..")) {
    throw InfraError("{} has an entry outside its folder: '{}'", archive_file.string(),
                     path.string());
  }
  return root / path;
}

/// Takes what it writes from `room`, and stops where that runs out.
bool copy_content(::archive* in, ::archive* out, const fs::path& subject, std::uint64_t& room) {
  const void* block = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  for (int code = 0; (code = archive_read_data_block(in, &block, &size, &offset)) != ARCHIVE_EOF;) {
    check(in, code < 0 ? ARCHIVE_FATAL : code, subject);  // A bad checksum is only a warning.
    throw_if_interrupted();
    if (size > room) {
      return false;
    }
    room -= size;
    // Here even a full disk is only a warning.
    check(out, archive_write_data_block(out, block, size, offset) < 0 ? ARCHIVE_FATAL : 0, subject);
  }
  check(out, archive_write_finish_entry(out), subject);
  return true;
}

}  // namespace

void pack(const std::vector<Member>& members, const fs::path& archive_file) {
  AtomicFile file(archive_file);
  const Writing out(archive_write_new());
  check(out.get(), archive_write_set_format_pax(out.get()), archive_file);
  check(out.get(), archive_write_add_filter_zstd(out.get()), archive_file);
  check(out.get(), archive_write_set_options(out.get(), "hdrcharset=BINARY"), archive_file);
  check(out.get(), archive_write_open_fd(out.get(), file.fd()), archive_file);
  for (const Member& member : members) {
    add_member(out.get(), member);
  }
  check(out.get(), archive_write_close(out.get()), archive_file);
  file.commit();
}

void unpack(const fs::path& archive_file, const fs::path& root, std::uint64_t limit) {
  const fs::path real_root = fs::canonical(root);
  const Utf8Locale locale;
  const Reading in(archive_read_new());
  archive_read_support_format_tar(in.get());
  archive_read_support_format_zip_seekable(in.get());
  archive_read_support_filter_zstd(in.get());
  check(in.get(), archive_read_open_filename(in.get(), archive_file.c_str(), k_block),
        archive_file);
  const Writing out(archive_write_disk_new());
  archive_write_disk_set_options(out.get(), ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_PERM |
                                                ARCHIVE_EXTRACT_SECURE_SYMLINKS |
                                                ARCHIVE_EXTRACT_SAFE_WRITES);
  archive_entry* entry = nullptr;
  std::uint64_t room = limit;
  std::size_t names = 0;
  for (int code = 0; (code = archive_read_next_header(in.get(), &entry)) != ARCHIVE_EOF;) {
    check(in.get(), code == ARCHIVE_RETRY ? ARCHIVE_FATAL : code, archive_file);
    const fs::path target = inside(real_root, archive_entry_pathname(entry), archive_file);
    archive_entry_set_pathname(entry, target.c_str());
    if (const char* link = archive_entry_hardlink(entry)) {
      archive_entry_set_hardlink(entry, inside(real_root, link, archive_file).c_str());
    }
    archive_entry_set_perm(entry, archive_entry_perm(entry) & ACCESSPERMS);
    ++names;
    const bool may_fit =
        names <= k_most_nodes && std::cmp_less_equal(archive_entry_size(entry), room);
    check(out.get(), may_fit ? archive_write_header(out.get(), entry) : ARCHIVE_OK, target);
    if (!may_fit || !copy_content(in.get(), out.get(), target, room)) {
      throw InfraError("{} unpacks past the limit of {} and {} names", archive_file.string(),
                       format_size(limit), k_most_nodes);
    }
  }
  check(out.get(), archive_write_close(out.get()), archive_file);
}

}  // namespace ci_driver::archive
