#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {

/// The values that must reach no log or result. Stages add to them with `::add-mask::`.
class Secrets {
public:
  /// Also each of its lines, as a program may indent or prefix them.
  void add(std::string_view value);
  [[nodiscard]] Strings values() const;
  [[nodiscard]] std::string mask(std::string_view text) const;

private:
  mutable std::mutex m_mutex;
  Strings m_values;
};

/// Masks a stream that comes in arbitrary pieces. It holds back only an ending that could be the
/// start of a secret.
class MaskedStream {
public:
  using Sink = std::function<void(std::string_view)>;

  /// `on_new_secret` is told of each `::add-mask::` in the stream.
  MaskedStream(Secrets& secrets, Sink sink, Sink on_new_secret = {})
      : m_secrets(secrets), m_sink(std::move(sink)), m_on_new_secret(std::move(on_new_secret)) {}

  void write(std::string_view piece) { pass(piece, false); }
  void finish() { pass({}, true); }

private:
  void pass(std::string_view piece, bool is_last);
  /// Returns where an unfinished command starts, or the text's size.
  std::size_t learn_secrets(std::string_view text, bool is_last);

  Secrets& m_secrets;
  Sink m_sink;
  Sink m_on_new_secret;
  std::string m_held;
};

}  // namespace ci_driver::run
