#include "cell_folders.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/process/signals.hpp"
#include "secret_files.hpp"
#include "secret_names.hpp"

namespace ci_driver::run {
namespace {

/// What a cancelled cell may spend on saving a folder. A runner kills it after 7.5 seconds.
constexpr Duration k_time_to_save_when_cancelled = std::chrono::seconds(3);

std::string describe_amount(const store::LastingFolder::Amount& amount) {
  return fmt::format("{}, {}", count_of(amount.files, "file"), format_size(amount.bytes));
}

StringMap telltales_of_all_jobs(const Run& run) {
  Secrets secrets;
  for (const auto& job : run.matrix.jobs) {
    add_secrets(secrets, run.matrix, *job, run.settings.env);
  }
  return secrets.telltales();
}

}  // namespace

StringMap folder_places_of(const Settings& settings, const matrix::Cell& cell) {
  StringMap places;
  for (const matrix::Folder& folder : cell.folders) {
    const store::Store& store = settings.services.store;
    // A workspace has room for one link at a `path`, so its cells share what that leads to.
    const std::string digest = Hasher()
                                   .add("workspace", settings.workspace.native())
                                   .add("project", settings.project)
                                   .add("scope", store.options().scopes.own)
                                   .add("folder", folder.name)
                                   .add("cell", folder.path ? "" : cell.id)
                                   .hex();
    places[folder.name] = store::folder_places(store) / digest.substr(0, 16) / folder.name;
  }
  return places;
}

CellFolders::CellFolders(const Run& run, const CellRef& cell, const CellPaths& paths,
                         const Secrets& secrets, RunObserver& observer)
    : m_run(run), m_cell(cell), m_paths(paths), m_secrets(secrets), m_observer(observer) {}

CellFolders::~CellFolders() {
  mend_links();
  for (InUse& folder : m_folders) {
    try {
      close(folder);
    } catch (const std::exception& error) {
      notice(folder, fmt::format("it was not saved: {}", error.what()));
    }
  }
}

store::LastingFolder::Options CellFolders::options_for(const matrix::Folder& folder) const {
  const RunContext& context = m_run.settings.context();
  return {
      .name = folder.name,
      .family = m_run.matrix.id + " " + context.arch,
      .project = m_run.settings.project,
      .size = folder.size,
      .place = m_paths.folders.at(folder.name),
      .staging = context.is_workflow_step ? m_paths.workspace / folder.staging_path() : fs::path()};
}

void CellFolders::open(JobTimer& timer) {
  const Stopwatch clock;
  for (const matrix::Folder& folder : m_cell.definition.folders) {
    InUse& used =
        m_folders.emplace_back(folder, m_run.settings.services.store, options_for(folder));
    fill(used);
    link(used);
  }
  timer.discount(clock.elapsed());
}

void CellFolders::fill(InUse& folder) const {
  const Stopwatch clock;
  std::error_code ignored;
  fs::remove(m_paths.workspace / folder.definition.save_request_path(), ignored);
  try {
    const auto amount = folder.files.open();
    m_observer.progress(m_cell, fmt::format("folder {}: {}, in {}", folder.definition.name,
                                            amount.files == 0 ? "empty" : describe_amount(amount),
                                            format_duration(clock.elapsed())));
  } catch (const std::exception& error) {
    if (process::caught_signal() != 0) {
      throw;
    }
    notice(folder, fmt::format("it starts empty: {}", error.what()));
    fs::create_directories(folder.place, ignored);
  }
}

void CellFolders::link(InUse& folder) const {
  const auto& path = folder.definition.path;
  if (path && !folder.link.emplace(m_paths.workspace / path->value, folder.place).make()) {
    folder.link.reset();
    notice(folder,
           fmt::format("something else is at {}; it is left alone, and is not saved", path->value));
  }
}

void CellFolders::mend_links() {
  const std::scoped_lock lock(m_mutex);
  for (const InUse& folder : m_folders) {
    try {
      if (folder.link) {
        folder.link->mend();
      }
    } catch (const std::runtime_error& error) {
      log::debug("folder '{}' is not at its path: {}", folder.definition.name, error.what());
    }
  }
}

void CellFolders::close(InUse& folder) const {
  const Stopwatch clock;
  const bool is_cancelled = process::caught_signal() != 0;
  std::optional<Deadline> limit;
  if (is_cancelled) {
    limit.emplace(k_time_to_save_when_cancelled, "the run was cancelled",
                  Deadline::Signals::ignored);
  }
  store::LastingFolder::Closing closing{.uploads = !is_cancelled};
  StringMap telltales = m_secrets.telltales();
  if (const auto& path = folder.definition.path) {
    // Any cell in the workspace may have written through the link, or have made it since `open`.
    telltales.merge(telltales_of_all_jobs(m_run));
    closing.on_last = [link = inputs::FolderLink(m_paths.workspace / path->value, folder.place)] {
      link.remove();
    };
  }
  if (!telltales.empty()) {
    closing.is_withheld = [&](const std::string& path) {
      return may_hold_secret(folder.place, path, telltales);
    };
  }
  const auto closed = folder.files.close(closing);
  if (closed.is_staged) {
    prepare_state_folder(m_paths.workspace);
    write_file(m_paths.workspace / folder.definition.save_request_path(), "true\n",
               Durability::checked_by_digest);
  }
  tell(folder, closed, clock.elapsed());
}

void CellFolders::tell(const InUse& folder, const store::LastingFolder::Closed& closed,
                       Duration took) const {
  if (!closed.withheld.empty()) {
    notice(folder,
           fmt::format("not kept, for holding a secret: {}", join_some(closed.withheld, 3)));
  }
  if (closed.is_discarded) {
    notice(folder, "it was not saved, as a cell that shared it was killed");
  }
  if (closed.unfit > 0) {
    notice(folder,
           fmt::format("its size of {} has no room for {}", format_size(folder.definition.size),
                       count_of(closed.unfit, "new file")));
  }
  if (closed.saved.files > 0) {
    m_observer.progress(m_cell, fmt::format("folder {}: saved {}, in {}", folder.definition.name,
                                            describe_amount(closed.saved), format_duration(took)));
  }
}

void CellFolders::notice(const InUse& folder, const std::string& text) const {
  m_observer.notice(m_cell, fmt::format("folder {}: {}", folder.definition.name,
                                        printable(m_secrets.mask(text))));
}

}  // namespace ci_driver::run
