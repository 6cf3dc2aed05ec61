#pragma once

#include <string>
#include <tuple>

#include <gtest/gtest.h>

#include "ci_driver/base/files.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver {

/// A temporary folder in which to run real git, with no configuration but an author.
class RepositoryFixture : public testing::Test {
protected:
  [[nodiscard]] const fs::path& path() const { return m_path; }

  [[nodiscard]] static StringMap variables() {
    return {{"PATH", "/usr/bin:/bin"},
            {"GIT_CONFIG_NOSYSTEM", "1"},
            {"GIT_CONFIG_PARAMETERS", "'user.name=t' 'user.email=t@example.invalid'"}};
  }

  void shell(const std::string& script) const { std::ignore = output_of(script); }

  [[nodiscard]] std::string output_of(const std::string& script) const {
    std::string output;
    const process::Outcome outcome = process::run({{"sh", "-ec", script}, m_path, variables()},
                                                  [&](std::string_view text) { output += text; });
    EXPECT_TRUE(outcome.ok()) << script << '\n' << output;
    return output;
  }

private:
  TemporaryFolder m_folder;
  fs::path m_path = fs::canonical(m_folder.path());
};

}  // namespace ci_driver
