#include "layout.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include <dirent.h>
#include <fmt/chrono.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"

namespace ci_driver::history {
namespace {

// In these shapes, 9 stands for a digit and x for a hex digit.
constexpr std::string_view k_day_shape = "9999-99-99";
constexpr std::string_view k_record_shape =
    "attempts/9999-99-99/999999.999-xxxxxxxx-9-xxxxxxxxxxxxxxxxxxxxxxxx";
constexpr std::string_view k_blob_folder_shape = "blobs/9999-99-99/";

constexpr std::size_t k_day_at = k_attempts_folder.size() + 1;
constexpr std::size_t k_label_at = k_record_shape.find('x');
constexpr std::size_t k_digest_at = k_record_shape.rfind('-') + 1;
constexpr std::size_t k_cell_digits = 8;
constexpr std::size_t k_longest_blob_name = 32;

bool has_shape(std::string_view name, std::string_view shape) {
  return std::ranges::equal(name, shape, [](char found, char wanted) {
    if (wanted == 'x') {
      return is_digit(found) || (found >= 'a' && found <= 'f');
    }
    return wanted == '9' ? is_digit(found) : found == wanted;
  });
}

std::tm in_utc(double time) {
  return fmt::gmtime(static_cast<std::time_t>(std::max(time, 0.0)));
}

std::string label_of(std::string_view cell, bool is_pass) {
  return fmt::format("{}{:d}", cell_label(cell), is_pass);
}

std::string digest_of_record(std::string_view bytes) {
  return sha256(bytes).substr(0, k_record_shape.size() - k_digest_at);
}

}  // namespace

fs::path local_root(const Sources& sources) {
  // Users who share a home cannot write in each other's folders. So the user whose store is in
  // `store-UID` has their history in `history-UID`.
  const std::string store_name = sources.store.folder().parent_path().filename();
  return sources.store.options().home / replace_all(store_name, "store", "history") /
         fs::path(k_history_folder).filename();
}

fs::path local_folder(const Sources& sources, const std::string& scope) {
  return local_root(sources) / sources.project / store::path_word(scope);
}

std::string remote_folder(const Sources& sources, const std::string& scope) {
  return fmt::format("{}/{}/{}", k_history_folder, store::path_word(sources.matrix_id),
                     store::path_word(scope));
}

bool is_day_name(std::string_view name) {
  return has_shape(name, k_day_shape);
}

std::string day_folder(std::string_view day) {
  return fmt::format("{}/{}", k_attempts_folder, day);
}

std::string record_name(const Attempt& attempt, std::string_view bytes) {
  return fmt::format("{}-{}-{}", record_name_at(attempt.ended()),
                     label_of(attempt.cell, attempt.is_pass), digest_of_record(bytes));
}

std::string record_name_at(double time) {
  const auto milliseconds = static_cast<int>((time - std::floor(time)) * 1000);
  return fmt::format("{}/{:%F/%H%M%S}.{:03}", k_attempts_folder, in_utc(time), milliseconds);
}

std::string blob_name(std::string_view record, std::string_view blob) {
  return fmt::format("{}/{}/{}", k_blobs_folder, day_in_name(record), blob);
}

bool is_record_name(std::string_view name) {
  return has_shape(name, k_record_shape);
}

bool is_blob_name(std::string_view name) {
  const std::size_t start = k_blob_folder_shape.size();
  return name.size() > start && name.size() <= start + k_longest_blob_name &&
         has_shape(name.substr(0, start), k_blob_folder_shape) &&
         is_hex(name.substr(start), name.size() - start);
}

std::string_view day_in_name(std::string_view record) {
  return record.substr(k_day_at, k_day_shape.size());
}

double time_in_name(std::string_view record) {
  std::tm parts{};
  ::strptime(std::string(record.substr(k_day_at)).c_str(), "%F/%H%M%S", &parts);
  return static_cast<double>(::timegm(&parts));
}

std::string_view digest_in_name(std::string_view record) {
  return record.substr(k_digest_at);
}

bool has_content(std::string_view record, std::string_view bytes) {
  return digest_in_name(record) == digest_of_record(bytes);
}

std::string_view label_in_name(std::string_view record) {
  return record.substr(k_label_at, k_digest_at - k_label_at - 1);
}

std::string cell_label(std::string_view cell) {
  return sha256(cell).substr(0, k_cell_digits) + "-";
}

std::string pass_label(std::string_view cell) {
  return label_of(cell, true);
}

Strings names_in(const fs::path& folder) {
  // A directory_iterator would build a whole path for each name, which takes most of the time.
  const Handle<DIR, ::closedir> stream(::opendir(folder.c_str()));
  if (!stream && errno != ENOENT && errno != ENOTDIR) {
    throw InfraError("cannot list {}: {}", folder.string(), errno_text());
  }
  Strings names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
    if (entry->d_name[0] != '.') {
      names.emplace_back(entry->d_name);
    }
  }
  std::ranges::sort(names);
  return names;
}

Strings files_in(const fs::path& folder) {
  Strings files;
  for (const std::string_view kind : {k_blobs_folder, k_attempts_folder}) {
    for (const std::string& day : names_in(folder / kind)) {
      for (const std::string& name : names_in(folder / kind / day)) {
        files.push_back(fmt::format("{}/{}/{}", kind, day, name));
      }
    }
  }
  std::erase_if(files, [&](const std::string& file) {
    return !(is_record_name(file) || is_blob_name(file)) ||
           !fs::is_regular_file(fs::symlink_status(folder / file));
  });
  return files;
}

}  // namespace ci_driver::history
