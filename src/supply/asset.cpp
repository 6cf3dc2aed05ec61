#include "ci_driver/supply/asset.hpp"

#include <array>
#include <fstream>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/http/client.hpp"
#include "ci_driver/process/signals.hpp"

namespace ci_driver::supply {
namespace {

using Sink = std::function<void(std::string_view)>;

void stream_file(const fs::path& path, const Sink& sink) {
  std::ifstream stream(path, std::ios::binary);
  std::array<char, 65536> buffer;
  while (stream.read(buffer.data(), buffer.size()).gcount() > 0) {
    sink({buffer.data(), static_cast<std::size_t>(stream.gcount())});
  }
}

/// `source` is a URL, or a local file's path.
void stream_source(const std::string& source, const Sink& sink) {
  if (!contains(source, "://")) {
    stream_file(source, sink);
    return;
  }
  const http::Response response = http::get(
      {.url = source, .sink = sink, .cancelled = [] { return process::caught_signal() != 0; }});
  if (!response.ok()) {
    throw Fault("{} answered {}", http::redact(source), response.status);
  }
}

}  // namespace

void fetch_asset(const matrix::Asset& asset, const fs::path& workspace,
                 const std::optional<fs::path>& local_copies) {
  const fs::path target = workspace / asset.path();
  Hasher present;
  stream_file(target, [&](std::string_view bytes) { present.add_bytes(bytes); });
  if (fs::exists(target) && present.hex() == asset.sha256) {
    return;
  }
  Strings sources = values_of(asset.urls);
  if (local_copies && fs::exists(*local_copies / target.filename())) {
    sources.insert(sources.begin(), *local_copies / target.filename());
  }
  Strings problems;
  bool all_answered = true;
  for (const std::string& source : sources) {
    try {
      AtomicFile file(target);
      Hasher digest;
      stream_source(source, [&](std::string_view bytes) {
        digest.add_bytes(bytes);
        file.write(bytes);
      });
      if (digest.hex() == asset.sha256) {
        file.commit();
        return;
      }
      problems.push_back(fmt::format("{} has sha256 {}, not {}", http::redact(source), digest.hex(),
                                     asset.sha256));
    } catch (const Fault& fault) {
      problems.emplace_back(fault.what());
      all_answered = false;
    }
  }
  const std::string message =
      fmt::format("asset '{}': {}{}", asset.name, join(problems, "; "),
                  asset.made_by.empty() ? "" : "; it was made by: " + asset.made_by);
  if (all_answered) {
    throw Mistake("{}", message);
  }
  throw Fault("{}", message);
}

}  // namespace ci_driver::supply
