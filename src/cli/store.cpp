#include <unistd.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/store/eviction.hpp"
#include "ci_driver/store/gc.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

using store::EntryUsage;

Json to_json(const std::vector<EntryUsage>& entries) {
  Json list = Json::array();
  for (const EntryUsage& usage : entries) {
    list.push_back({{"key", usage.entry.key},
                    {"scope", usage.entry.scope},
                    {"size", usage.entry.size},
                    {"disk", usage.disk},
                    {"saved", usage.entry.saved},
                    {"last_used", usage.last_used},
                    {"in_use", usage.is_in_use}});
  }
  return list;
}

std::string total_of(const store::Contents& contents) {
  const std::size_t count = contents.entries.size();
  return fmt::format("{} {}, {}", count, count == 1 ? "entry" : "entries",
                     format_size(contents.disk));
}

void show(const Session& session, const store::Store& store) {
  const store::Contents contents = list(store);
  const std::vector<EntryUsage>& entries = contents.entries;
  if (session.options().json) {
    session.print(pretty({{"schema", 1},
                          {"folder", store.folder().string()},
                          {"budget", store.options().budget},
                          {"disk", contents.disk},
                          {"entries", to_json(entries)}}));
    return;
  }
  Table table({"key", "scope", "on disk", "last used"});
  for (const EntryUsage& usage : entries) {
    const std::string ago =
        format_duration(Duration(std::max(seconds_since_1970() - usage.last_used, 0.0))) + " ago";
    table.add({{session.options().verbose ? usage.entry.key : abbreviate(usage.entry.key, 48)},
               {usage.entry.scope},
               {format_size(usage.disk)},
               {usage.is_in_use ? "in use" : ago}});
  }
  session.print(fmt::format(
      "{}{} of {}, in {}\n",
      entries.empty() ? "" : table.render(session.painter(STDOUT_FILENO)) + "\n",
      total_of(contents), format_size(store.options().budget), store.folder().string()));
}

bool check(const Session& session, const store::Store& store) {
  const auto [whole, dropped] = verify(store);
  std::string text;
  for (const std::string& damage : dropped) {
    text += fmt::format("dropped {}\n", printable(damage));
  }
  session.print(session.options().json
                    ? pretty({{"schema", 1}, {"whole", whole}, {"dropped", dropped}})
                    : fmt::format("{}{} whole, {} damaged\n", text, whole, dropped.size()));
  return dropped.empty();
}

void collect(const Session& session, const store::Store& store) {
  sweep(store);
  const store::Contents evicted = evict(store);
  session.print(
      session.options().json
          ? pretty({{"schema", 1}, {"evicted", to_json(evicted.entries)}})
          : fmt::format("evicted {}; kept {}\n", total_of(evicted), total_of(list(store))));
}

}  // namespace

int execute(const Session& session, const StoreOptions& options) {
  store::Store::Options settings =
      app::open_services(read_environment(session), {}, {}).store.options();
  if (options.size && !parse_size(*options.size) && *options.size != "0") {
    throw UserError("--size is '{}'; write a size like 500M or 64G", *options.size);
  }
  settings.budget = options.size ? parse_size(*options.size).value_or(0) : settings.budget;
  const store::Store store(settings);
  if (options.action == "verify") {
    return exit_with(check(session, store) ? ExitCode::good : ExitCode::failed);
  }
  (options.action == "gc" ? collect : show)(session, store);
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
