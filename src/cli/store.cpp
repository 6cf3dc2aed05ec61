#include <unistd.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/store/eviction.hpp"
#include "ci_driver/store/upkeep.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

using store::Holding;

Json to_json(const std::vector<Holding>& holdings) {
  Json list = Json::array();
  for (const Holding& holding : holdings) {
    list.push_back({{"key", holding.entry.key},
                    {"scope", holding.entry.scope},
                    {"size", holding.entry.size},
                    {"disk", holding.disk},
                    {"saved", holding.entry.saved},
                    {"last_used", holding.last_used},
                    {"in_use", holding.is_in_use}});
  }
  return list;
}

std::string total_of(const store::Contents& contents) {
  const std::size_t count = contents.holdings.size();
  return fmt::format("{} {}, {}", count, count == 1 ? "entry" : "entries",
                     format_size(contents.disk));
}

void show(const Session& session, const store::Store& store) {
  const store::Contents contents = list(store);
  const std::vector<Holding>& holdings = contents.holdings;
  if (session.options().json) {
    session.print(pretty({{"schema", 1},
                          {"folder", store.folder().string()},
                          {"budget", store.options().budget},
                          {"disk", contents.disk},
                          {"entries", to_json(holdings)}}));
    return;
  }
  Table table({"key", "scope", "on disk", "last used"});
  for (const Holding& holding : holdings) {
    const std::string ago =
        format_duration(Duration(std::max(seconds_since_1970() - holding.last_used, 0.0))) + " ago";
    table.add({{session.options().verbose ? holding.entry.key : abbreviate(holding.entry.key, 48)},
               {holding.entry.scope},
               {format_size(holding.disk)},
               {holding.is_in_use ? "in use" : ago}});
  }
  session.print(fmt::format(
      "{}{} of {}, in {}\n",
      holdings.empty() ? "" : table.render(session.painter(STDOUT_FILENO)) + "\n",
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
          ? pretty({{"schema", 1}, {"evicted", to_json(evicted.holdings)}})
          : fmt::format("evicted {}; kept {}\n", total_of(evicted), total_of(list(store))));
}

}  // namespace

int execute(const Session& session, const StoreOptions& options) {
  store::Store::Options settings = open_services(session, {}, {}).store.options();
  if (options.size && !parse_size(*options.size) && *options.size != "0") {
    throw Mistake("--size is '{}'; write a size like 500M or 64G", *options.size);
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
