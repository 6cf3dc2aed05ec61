#include "account.hpp"

namespace ci_driver::importer {
namespace {

class JobAccountant {
public:
  explicit JobAccountant(const Workflows& workflows) : m_workflows(workflows) {}

  /// A job that runs in several ways counts as kept if any of them is.
  OldJob& add(const Place& place, Fate fate, const Strings& notes) {
    const std::string path = place.workflow->path();
    OldJob& job =
        m_jobs.try_emplace({path, place.job}, OldJob{path, place.job, fate}).first->second;
    job.fate = fate == Fate::workflow || job.fate == Fate::replaced ? fate : job.fate;
    add_all(job.notes, notes);
    return job;
  }

  void add(const Job& job, const Strings& notes) {
    const Fate fate = job.why_kept ? Fate::workflow : Fate::stages;
    for (const Place& caller :
         std::span(job.places).first(std::max<std::size_t>(job.places.size(), 1) - 1)) {
      const Strings why{fmt::format("`{}`, which it calls, is kept whole.", job.places.back().job)};
      add_unique(add(caller, fate, job.why_kept ? why : Strings()).successors, job.name);
    }
    for (const auto& [id, span, node] :
         (job.places.empty() ? job.root : job.places.back().workflow)->jobs()) {
      if (job.places.empty() || job.places.back().job == id) {
        OldJob& own =
            add(job.places.empty() ? Place{job.root, id} : job.places.back(), fate, notes);
        add_unique(own.successors, job.name);
        add_calls(own, node);
      }
    }
  }

  [[nodiscard]] const OldJob* find(const Place& place) const {
    const auto found = m_jobs.find({place.workflow->path(), place.job});
    return found == m_jobs.end() ? nullptr : &found->second;
  }

  [[nodiscard]] bool is_in_kept_call(const Workflow& workflow) const {
    return m_in_kept_calls.contains(&workflow);
  }

private:
  void add_calls(OldJob& job, const Node& node) {
    for (const Workflow* callee : m_workflows.called_by(node)) {
      m_in_kept_calls.insert(callee);
      for (const std::string& id : names_of(callee->jobs())) {
        add_unique(job.calls, std::pair(callee->path(), id));
      }
    }
  }

  const Workflows& m_workflows;
  std::map<std::pair<std::string, std::string>, OldJob> m_jobs;
  std::set<const Workflow*> m_in_kept_calls;
};

}  // namespace

std::vector<OldJob> account_for_jobs(const Composition& composition, const Workflows& workflows,
                                     const StringMap& left) {
  JobAccountant accountant(workflows);
  for (const auto& [place, note] : composition.jobs.replaced) {
    accountant.add(place, Fate::replaced, {note});
  }
  for (const Job& job : composition.jobs.all) {
    accountant.add(job, composition.notes.at(job.name));
  }
  std::vector<OldJob> jobs;
  for (const auto& [file, workflow] : workflows.all_read()) {
    for (const std::string& id : names_of(workflow.jobs())) {
      if (const OldJob* job = accountant.find({&workflow, id})) {
        jobs.push_back(*job);
      } else if (!accountant.is_in_kept_call(workflow)) {
        const bool is_idle =
            has(composition.jobs.idle, Place{&workflow, id}) || !left.contains(file);
        const std::string why =
            is_idle ? "None of the events that the matrix takes over starts it." : left.at(file);
        jobs.push_back({workflow.path(), id, Fate::left, {why}});
      }
    }
  }
  return jobs;
}

}  // namespace ci_driver::importer
