#pragma once

#include "draft.hpp"

// A job that becomes stages. Each function throws an Inexact if the job cannot.
namespace ci_driver::importer {

[[nodiscard]] Outline outline_of(const Job& job, Draft& draft);
/// The jobs that follow this one must have been converted.
[[nodiscard]] Conversion convert_to_stages(const Outline& outline, Draft& draft);

}  // namespace ci_driver::importer
