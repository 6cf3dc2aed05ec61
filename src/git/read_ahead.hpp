#pragma once

#include <functional>

#include "ci_driver/git/repository.hpp"

namespace ci_driver::git {

/// Has the effect of `list(visit)`, but runs `list` on another thread, ahead of `visit` on this
/// one. That helps because inflating trees takes about as long as matching and hashing their files.
void read_ahead(const std::function<void(const FileVisitor&)>& list, const FileVisitor& visit);

}  // namespace ci_driver::git
