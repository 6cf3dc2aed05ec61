#pragma once

#include <functional>

#include "ci_driver/git/repository.hpp"

namespace ci_driver::git {

/// As `list(visit)`, but `list` runs on another thread, ahead of `visit` on this one. Inflating
/// trees takes about as long as matching and hashing their files does.
void read_ahead(const std::function<void(const FileVisitor&)>& list, const FileVisitor& visit);

}  // namespace ci_driver::git
