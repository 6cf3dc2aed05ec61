#pragma once

#include <functional>
#include <map>

#include "ci_driver/base/error.hpp"
#include "ci_driver/history/record_store.hpp"

namespace ci_driver::history {

/// Holds one scope's records, one for each name. A test sets its clock and makes it fail. It is not
/// for threads.
class FakeRecordStore final : public RecordStore {
public:
  /// What the next record is saved with. An artifact loses its notes, as a real one has none.
  Record stamp;
  bool down = false;
  bool full = false;  ///< Saves fail, and removals work.
  bool ignores_removals = false;
  bool writable = true;
  /// Called after each search, so that another attempt can act between two reads.
  std::function<void()> after_find;
  std::map<std::string, Record> records;
  std::map<std::pair<std::uint64_t, std::string>, Record> uploads;  ///< By run and name.
  std::multimap<std::string, Record> unsuccessful_plans;            ///< By fingerprint.

  std::vector<Records> find(const Strings& names, double /*since*/) override {
    std::vector<Records> found(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!down && records.contains(names[i])) {
        found[i].push_back(records.at(names[i]));
      }
    }
    if (const auto call = after_find) {
      call();
    }
    return found;
  }

  std::optional<Record> find_newest(const std::string& name,
                                    const std::string& /*scope*/) override {
    return !down && records.contains(name) ? std::optional(records.at(name)) : std::nullopt;
  }

  RecordCopies find_copies(const std::string& name, const std::string& /*scope*/) override {
    if (down) {
      throw InfraError("the store is down");
    }
    if (!records.contains(name)) {
      return {};
    }
    return {{records.at(name).artifact, [this, name](std::string_view file, std::size_t limit) {
               return read_input(m_files / name / file, "the record", limit);
             }}};
  }

  [[nodiscard]] bool is_down() const override { return down; }

  bool fetch(const std::string& name, const RecordChoice& /*choice*/,
             const fs::path& folder) override {
    if (down) {
      throw InfraError("the store is down");
    }
    if (!records.contains(name)) {
      return false;
    }
    remove_tree(folder);
    fs::copy(m_files / name, folder, fs::copy_options::recursive);
    return true;
  }

  [[nodiscard]] bool is_writable() const override { return writable; }

  bool save(const std::string& name, const fs::path& folder, StringMap notes) override {
    if (down || full || !writable) {
      return false;
    }
    remove_tree(m_files / name);
    fs::copy(folder, m_files / name, fs::copy_options::recursive);
    records[name] = stamp;
    records[name].notes = stamp.artifact == 0 ? std::move(notes) : StringMap();
    return true;
  }

  void remove(const std::string& name) override {
    if (!down && !ignores_removals) {
      records.erase(name);
    }
  }

  std::optional<Record> find_upload(std::uint64_t run, const std::string& artifact) override {
    const auto found = uploads.find({run, artifact});
    return found == uploads.end() ? std::nullopt : std::optional(found->second);
  }

  Records find_unsuccessful_plans(const std::string& work, double time) override {
    Records found;
    for (const auto& [planned, plan] : unsuccessful_plans) {
      if (planned == work && plan.saved > time) {
        found.push_back(plan);
      }
    }
    return found;
  }

private:
  TemporaryFolder m_files;
};

}  // namespace ci_driver::history
