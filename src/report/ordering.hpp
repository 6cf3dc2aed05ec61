#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

namespace ci_driver::report {

/// A stable partition. std::stable_partition in libstdc++ 12 calls a function that clang rejects as
/// deprecated.
template <typename T>
void move_to_front(std::vector<T>& list, const auto& belongs_in_front) {
  std::vector<T> front;
  std::vector<T> back;
  for (T& item : list) {
    (belongs_in_front(item) ? front : back).push_back(std::move(item));
  }
  std::ranges::move(back, std::back_inserter(front));
  list = std::move(front);
}

}  // namespace ci_driver::report
