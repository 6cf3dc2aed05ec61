#include "ci_driver/run/observer.hpp"

#include <exception>

namespace ci_driver::run {

void Observers::tell_all(const std::function<void(RunObserver&)>& tell) const {
  std::exception_ptr first_error;
  for (RunObserver* observer : m_observers) {
    try {
      tell(*observer);
    } catch (...) {
      first_error = first_error ? first_error : std::current_exception();
    }
  }
  if (first_error) {
    std::rethrow_exception(first_error);
  }
}

void Observers::run_waits(const std::string& why) {
  tell_all([&](RunObserver& one) { one.run_waits(why); });
}

void Observers::run_started(const std::vector<CellRef>& cells) {
  tell_all([&](RunObserver& one) { one.run_started(cells); });
}

void Observers::cell_reused(const CellRef& cell, const results::ResultFolder& pass) {
  tell_all([&](RunObserver& one) { one.cell_reused(cell, pass); });
}

void Observers::cell_started(const CellRef& cell) {
  tell_all([&](RunObserver& one) { one.cell_started(cell); });
}

void Observers::cell_aborted(const CellRef& cell, const std::string& reason) {
  tell_all([&](RunObserver& one) { one.cell_aborted(cell, reason); });
}

void Observers::cell_ended(const CellRef& cell, const results::ResultFolder& finished) {
  tell_all([&](RunObserver& one) { one.cell_ended(cell, finished); });
}

void Observers::stage_started(const CellRef& cell, const std::string& name) {
  tell_all([&](RunObserver& one) { one.stage_started(cell, name); });
}

void Observers::stage_ended(const CellRef& cell, const results::StageResult& stage) {
  tell_all([&](RunObserver& one) { one.stage_ended(cell, stage); });
}

void Observers::stage_failed(const CellRef& cell, const results::StageResult& stage) {
  tell_all([&](RunObserver& one) { one.stage_failed(cell, stage); });
}

void Observers::output(const CommandRef& command, std::string_view text) {
  tell_all([&](RunObserver& one) { one.output(command, text); });
}

void Observers::output_ended(const CommandRef& command) {
  tell_all([&](RunObserver& one) { one.output_ended(command); });
}

void Observers::secret_announced(std::string_view secret) {
  tell_all([&](RunObserver& one) { one.secret_announced(secret); });
}

void Observers::compiler_error(const results::CompilerError& error) {
  tell_all([&](RunObserver& one) { one.compiler_error(error); });
}

void Observers::notice(const CellRef& cell, const std::string& text) {
  tell_all([&](RunObserver& one) { one.notice(cell, text); });
}

void Observers::progress(const CellRef& cell, const std::string& text) {
  tell_all([&](RunObserver& one) { one.progress(cell, text); });
}

}  // namespace ci_driver::run
