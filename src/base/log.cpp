#include "ci_driver/base/log.hpp"

#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "ci_driver/base/error_stream.hpp"

namespace ci_driver::log {
namespace {

class ErrorStreamSink final : public spdlog::sinks::base_sink<std::mutex> {
protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t lines;
    formatter_->format(message, lines);
    error_stream().write_message({lines.data(), lines.size()});
  }
  void flush_() override {}
};

struct Channel {
  Channel() { logger.set_pattern("%v"); }

  spdlog::logger logger{"ci-driver", std::make_shared<ErrorStreamSink>()};
  Painter paint;
};

Channel& channel() {
  static Channel instance;
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

}  // namespace

void configure(Level least, Painter paint) {
  channel().logger.set_level(to_spdlog(least));
  channel().paint = paint;
}

void write(Level level, std::string_view message) {
  auto& [logger, paint] = channel();
  std::string line;
  if (level == Level::warning) {
    line = paint(Tone::notice, "warning: ");
  } else if (level == Level::error) {
    line = paint(Tone::bad, "error: ");
  }
  line += without_commands(message);
  logger.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace ci_driver::log
