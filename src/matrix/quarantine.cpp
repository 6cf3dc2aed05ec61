#include "ci_driver/matrix/quarantine.hpp"

#include <algorithm>

#include "ci_driver/matrix/selector.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

void read_last_day(Reader& reader, const Node& node, QuarantineEntry& entry) {
  if (!reader.read(node, entry.until)) {
    return;
  }
  if (const auto start = parse_day(entry.until)) {
    entry.ends = *start + Duration(std::chrono::days(1)).count();
  } else {
    reader.wrong_type(node, "a date", "write it like 2026-01-31");
  }
}

void check_platforms(const QuarantineEntry& entry, const Matrix& matrix, Diagnostics& diagnostics) {
  for (const LocatedString& place : entry.platforms) {
    if (std::ranges::none_of(matrix.platforms, [&](const auto& platform) {
          return closeness(place.value, *platform) > 0;
        })) {
      diagnostics.error(place.span, fmt::format("unknown platform '{}'", place.value),
                        suggest(place.value, place_names(matrix)));
    }
  }
}

}  // namespace

bool QuarantineEntry::is_for(const Platform& platform) const {
  return platforms.empty() || std::ranges::any_of(platforms, [&](const LocatedString& place) {
           return closeness(place.value, platform) > 0;
         });
}

Strings quarantined_tests(const Quarantine& quarantine, const Platform& platform, double now) {
  Strings patterns;
  for (const QuarantineEntry& entry : quarantine) {
    if (!entry.has_expired(now) && entry.is_for(platform)) {
      patterns.insert(patterns.end(), entry.tests.begin(), entry.tests.end());
    }
  }
  return patterns;
}

QuarantineEntry read_quarantine_entry(Reader& reader, const Node& node, const Matrix& matrix) {
  QuarantineEntry entry{};
  entry.span = node.span;
  Fields fields(reader, node, "an entry of 'quarantine'", node.span);
  if (const Node* tests = fields.require("tests");
      tests && reader.read(*tests, entry.tests) && entry.tests.empty()) {
    reader.diagnostics.error(tests->span, "'tests' names none");
  }
  if (const Node* platforms = fields.take("platforms");
      platforms && reader.read(*platforms, entry.platforms) && entry.platforms.empty()) {
    reader.diagnostics.error(platforms->span, "'platforms' names none",
                             "for every platform, leave it out");
  }
  check_platforms(entry, matrix, reader.diagnostics);
  fields.require("reason", entry.reason);
  if (const Node* until = fields.require("until")) {
    read_last_day(reader, *until, entry);
  }
  fields.finish();
  return entry;
}

}  // namespace ci_driver::matrix
