#include "tally.hpp"

#include <array>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::store {
namespace {

constexpr std::string_view k_tally_version = "1";

/// The lock is waited for only briefly: a lost update is cheap, and its holder may be stopped.
Fd open_tally(const fs::path& file) {
  Fd fd(::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE));
  for (int tries = 0; fd && tries < 100 && ::flock(fd.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return fd;
}

std::optional<Tally::Balance> read_balance(const Fd& tally) {
  std::array<char, 64> line{};
  if (::pread(tally.get(), line.data(), line.size() - 1, 0) <= 0) {
    return std::nullopt;
  }
  const Strings fields = words(line.data());
  if (fields.size() != 3 || fields[0] != k_tally_version) {
    return std::nullopt;
  }
  return Tally::Balance{parse_unsigned(fields[1]).value_or(0),
                        parse_unsigned(fields[2]).value_or(0)};
}

/// In place and at one length, so that it works on a full disk.
void write_balance(const Fd& tally, const Tally::Balance& balance) {
  write_at(tally.get(), 0,
           fmt::format("{} {:20} {:20}\n", k_tally_version, balance.bytes, balance.counted));
}

}  // namespace

std::optional<Tally::Balance> Tally::add(std::uint64_t bytes) const {
  const Fd tally = open_tally(m_file);
  auto balance = read_balance(tally);
  if (balance) {
    balance->bytes += bytes;
    write_balance(tally, *balance);
  }
  return balance;
}

void Tally::correct(const std::optional<Balance>& before, std::uint64_t measured) const {
  const Fd tally = open_tally(m_file);
  const auto now = read_balance(tally);
  const std::uint64_t added = before && now ? now->bytes - std::min(now->bytes, before->bytes) : 0;
  write_balance(tally, {measured + added, static_cast<std::uint64_t>(seconds_since_1970())});
}

}  // namespace ci_driver::store
