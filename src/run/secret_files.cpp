#include "secret_files.hpp"

#include <array>

#include <fcntl.h>
#include <unistd.h>

#include "ci_driver/archive/compressed.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/base/visible_text.hpp"

namespace ci_driver::run {
namespace {

using BlockVisitor = std::function<void(std::string_view)>;

/// Searches a text that comes in blocks.
class SecretSearch {
public:
  using Finder = decltype(&find_secrets);

  explicit SecretSearch(Strings forms, Finder find = find_secrets)
      : m_forms(std::move(forms)), m_find(find) {
    constexpr std::size_t room_for_colour_codes = 1024;
    for (const std::string& form : m_forms) {
      m_overlap = std::max(m_overlap, form.size() + room_for_colour_codes);
    }
  }

  void operator()(std::string_view block) {
    m_window.append(block);
    for (const auto& [start, end] : m_find(m_window, m_forms)) {
      if (m_found.empty()) {
        m_first = m_window.substr(start, end - start);
      }
      add({m_window_start + start, m_window_start + end});
    }
    const std::size_t done = m_window.size() - std::min(m_window.size(), m_overlap);
    m_window.erase(0, done);
    m_window_start += done;
  }

  /// The occurrences, sorted, with overlapping ones joined.
  [[nodiscard]] const std::vector<Occurrence>& found() const { return m_found; }
  /// The text of the first occurrence.
  [[nodiscard]] const std::string& first() const { return m_first; }

private:
  /// Joins `next` to those that it overlaps, as a secret between two blocks is found twice.
  void add(Occurrence next) {
    for (; !m_found.empty() && m_found.back().end > next.start; m_found.pop_back()) {
      next = {std::min(next.start, m_found.back().start), std::max(next.end, m_found.back().end)};
    }
    m_found.push_back(next);
  }

  Strings m_forms;
  Finder m_find;
  std::size_t m_overlap = 0;
  std::string m_window;
  std::size_t m_window_start = 0;
  std::vector<Occurrence> m_found;
  std::string m_first;
};

class ScannedFile {
public:
  explicit ScannedFile(fs::path path)
      : m_path(std::move(path)), m_fd(::open(m_path.c_str(), O_RDONLY | O_CLOEXEC)) {
    constexpr std::size_t sample = 8000;  // As much as git looks at.
    read(0, sample, [&](std::string_view block) { m_start += block; });
  }

  [[nodiscard]] bool is_compressed() const { return archive::is_compressed(m_start); }
  [[nodiscard]] bool is_text() const { return !is_compressed() && !has(m_start, '\0'); }

  [[nodiscard]] SecretSearch search(Strings forms, SecretSearch::Finder find = find_secrets) const {
    SecretSearch search(std::move(forms), find);
    read(0, k_end, std::ref(search));
    return search;
  }

  /// The text of the first of `forms` that shows once the file is unpacked.
  [[nodiscard]] std::string first_packed(Strings forms) const {
    SecretSearch search(std::move(forms));
    if (archive::is_packed(m_start)) {
      archive::for_each_unpacked_block(m_path, std::ref(search));
    }
    return search.first();
  }

  /// Like `first_packed`, for zstd data that follows a header of the file's own format.
  [[nodiscard]] std::string first_after_header(Strings forms) const {
    SecretSearch search(std::move(forms));
    if (const std::size_t start = m_start.find("\x28\xb5\x2f\xfd", 1); start != k_end) {
      archive::for_each_block_of_frame(m_fd.get(), start, std::ref(search));
    }
    return search.first();
  }

  void mask(const std::vector<Occurrence>& occurrences) const {
    AtomicFile masked(m_path);
    const auto copy = [&](std::string_view block) { masked.write(block); };
    const bool may_shift = is_text();
    std::size_t at = 0;
    for (const auto& [start, end] : occurrences) {
      read(at, start, copy);
      masked.write(std::string(may_shift ? 3 : end - start, '*'));
      at = end;
    }
    read(at, k_end, copy);
    masked.commit();
  }

private:
  static constexpr std::size_t k_end = std::string_view::npos;

  void read(std::size_t start, std::size_t end, const BlockVisitor& visit) const {
    std::array<char, 65536> block;
    while (start < end) {
      throw_if_interrupted();
      const ssize_t count =
          m_fd ? ::pread(m_fd.get(), block.data(), std::min(block.size(), end - start),
                         static_cast<off_t>(start))
               : -1;
      if (count < 0) {
        throw InfraError("cannot read {}: {}", m_path.string(), errno_text());
      }
      if (count == 0) {
        return;
      }
      visit({block.data(), static_cast<std::size_t>(count)});
      start += static_cast<std::size_t>(count);
    }
  }

  fs::path m_path;
  Fd m_fd;
  std::string m_start;
};

/// The name of a secret that `text` holds.
std::optional<std::string> secret_in(std::string_view text, const StringMap& telltales) {
  for (const auto& [form, name] : telltales) {
    if (contains(text, form)) {
      return name;
    }
  }
  return std::nullopt;
}

/// All that an archive would keep of `file` and that could be a secret.
std::string suspect_text(const fs::path& file, const StringMap& telltales) {
  const fs::file_status status = fs::symlink_status(file);
  if (fs::is_symlink(status)) {
    return fs::read_symlink(file);
  }
  if (!fs::is_regular_file(status)) {
    return "";
  }
  const ScannedFile scanned(file);
  const Strings forms = forms_of(telltales);
  const std::string bare =
      scanned.search(forms, scanned.is_text() ? find_shown_secrets : find_secrets).first();
  return bare + strip_controls(bare) + scanned.first_packed(forms);
}

}  // namespace

Strings forms_of(const StringMap& telltales) {
  Strings forms;
  std::ranges::transform(telltales, std::back_inserter(forms), &StringMap::value_type::first);
  return forms;
}

void refuse_secrets(const Secrets& secrets, const std::vector<archive::Member>& members,
                    std::string_view what) {
  const StringMap telltales = secrets.telltales();
  if (telltales.empty()) {
    return;
  }
  for (const auto& [name, file, link] : members) {
    if (const auto secret = secret_in(name + "\n" + suspect_text(file, telltales), telltales)) {
      throw UserError(
          "{} {} holds the secret {}, and would be stored where others can read it; "
          "remove the file, or keep the secret out of it",
          what, printable(secrets.mask(name)), *secret);
    }
  }
}

bool may_hold_secret(const fs::path& root, const std::string& path, const StringMap& telltales) {
  const fs::path file = root / path;
  try {
    std::string text = path + "\n" + suspect_text(file, telltales);
    if (fs::is_regular_file(fs::symlink_status(file))) {
      text += ScannedFile(file).first_after_header(forms_of(telltales));
    }
    return secret_in(text, telltales).has_value();
  } catch (const std::runtime_error&) {
    return fs::exists(fs::symlink_status(file));
  }
}

void mask_file(const fs::path& file, const Strings& forms, const StringMap& telltales) {
  if (forms.empty()) {
    return;
  }
  const ScannedFile scanned(file);
  if (!scanned.is_text() && telltales.empty()) {
    return;
  }
  const SecretSearch search = scanned.is_text() ? scanned.search(forms, find_shown_secrets)
                                                : scanned.search(forms_of(telltales));
  const bool is_bare = !search.found().empty();
  if (is_bare && !scanned.is_compressed()) {
    scanned.mask(search.found());
  }
  // A tar file that has been masked may still have a compressed member.
  if ((is_bare && scanned.is_compressed()) || !scanned.first_packed(forms_of(telltales)).empty()) {
    throw UserError("it holds a secret, and is compressed");
  }
}

}  // namespace ci_driver::run
