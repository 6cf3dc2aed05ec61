#include "pip_inputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "ci_driver/matrix/requirements.hpp"
#include "file_url.hpp"

namespace ci_driver::inputs {
namespace {

bool is_on_the_web(std::string_view place) {
  const std::string url = lower_ascii(place);
  return url.starts_with("http://") || url.starts_with("https://");
}

bool has_extension(const fs::path& file, const Strings& extensions) {
  return has(extensions, lower_ascii(file.extension().native()));
}

bool is_distribution(const fs::path& file) {
  return has_extension(file, {".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz",
                              ".lz", ".tlz", ".lzma"});
}

/// Whether a requirement is a name, or a file on the web, and so not a path or a repository.
bool is_published(std::string_view package) {
  const std::size_t mark = package.find_first_of("@/:");
  if (mark != std::string_view::npos) {
    return is_on_the_web(package[mark] == '@' ? trim(package.substr(mark + 1)) : package);
  }
  return !package.starts_with('.') && !is_distribution(package.substr(0, package.find('[')));
}

/// A text that changes whenever the file is written, even by a tool that restores its time.
std::string file_version(const fs::path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

/// What a `--find-links` place offers: the files of a folder, or a file itself.
std::set<fs::path> offered_files(const fs::path& place) {
  std::set<fs::path> files{place};
  std::error_code unreadable;
  files.insert(fs::directory_iterator(place, unreadable), fs::directory_iterator());
  std::erase_if(files,
                [&](const fs::path& file) { return !fs::is_regular_file(file, unreadable); });
  return files;
}

}  // namespace

fs::path PipInputs::locate(const std::string& place, const fs::path& from) const {
  if (place.starts_with("file:")) {
    return from / path_of_file_url(place);
  }
  return from / (place.starts_with("~/") ? m_home / place.substr(2) : fs::path(place));
}

void PipInputs::add_setting(const PipSetting& setting) {
  const auto& [source, name, value] = setting;
  m_hash.add("setting", source).add(name, value);
  for (const std::string& place : words(value)) {
    if (name == "requirement" || name == "constraint" || name == "build-constraint") {
      add_requirements(place);
    } else if (name == "find-links") {
      add_links(place, m_workspace);
    } else if (name == "index-url" || name == "extra-index-url" || name == "pypi-url") {
      add_index(place);
    } else if (name == "editable" || name == "group" || name == "requirements-from-script") {
      m_is_complete = false;
    }
  }
}

void PipInputs::add_package(const std::string& package) {
  m_hash.add("package", package);
  m_is_complete &= is_published(package);
}

void PipInputs::add_requirements(const std::string& place, const fs::path& from) {
  const fs::path file = locate(place, from);
  std::error_code missing;
  const fs::path identity = fs::canonical(file, missing);
  const auto bytes = try_read_file(file, 16 * k_mebibyte);
  if (!bytes || !m_including.insert(identity).second) {
    m_is_complete = false;
    return;
  }
  m_hash.add("requirements", *bytes);
  const matrix::Requirements requirements = matrix::parse_requirements(*bytes);
  m_is_complete &= requirements.editables.empty() && !requirements.has_variables &&
                   std::ranges::all_of(requirements.packages, is_published);
  for (const std::string& index : requirements.indexes) {
    add_index(index);
  }
  for (const std::string& links : requirements.find_links) {
    // pip looks beside the file first.
    const bool is_beside = fs::exists(file.parent_path() / links, missing);
    add_links(links, is_beside ? file.parent_path() : m_workspace);
  }
  for (const std::string& included : requirements.includes) {
    add_requirements(included, file.parent_path());
  }
  m_including.erase(identity);
}

void PipInputs::add_links(const std::string& place, const fs::path& from) {
  if (is_on_the_web(place)) {
    return;
  }
  const fs::path folder = locate(place, from).lexically_normal();
  // Each checkout makes its files anew, so they are hashed. A folder elsewhere may be too large.
  const bool is_checked_out = (folder / "").native().starts_with((m_workspace / "").native());
  m_hash.add("links", place);
  for (const fs::path& file : offered_files(folder)) {
    m_is_complete &= !has_extension(file, {".html", ".htm"});  // A page may link to any file.
    if (is_distribution(file)) {
      m_hash.add(file.filename().native(),
                 is_checked_out ? sha256_of_file(file) : file_version(file));
    }
  }
}

void PipInputs::add_index(const std::string& place) {
  m_is_complete &= is_on_the_web(place);
}

}  // namespace ci_driver::inputs
