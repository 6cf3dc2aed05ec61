#include "secret_forms.hpp"

#include "ci_driver/base/backslashes.hpp"
#include "ci_driver/base/json.hpp"

namespace ci_driver::run {
namespace {

constexpr std::size_t k_shortest_telltale = 6;

/// The base64 digits of `bytes` that are the same whatever follows them.
std::string base64_start(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = (bits << 8U) | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) {
      text += digits[(bits >> (count - 6)) & 63U];
    }
  }
  return text;
}

std::string padded_base64(std::string_view bytes) {
  const std::size_t padding = (3 - (bytes.size() % 3)) % 3;
  const std::string text = base64_start(std::string(bytes).append(padding, '\0'));
  return text.substr(0, text.size() - padding).append(padding, '=');
}

Strings base64_forms(std::string_view text) {
  constexpr std::size_t line_length = 76;  // Where base64(1) and MIME wrap.
  Strings forms;
  // After other text, as in `user:password`, a group of three bytes starts at one of these.
  for (std::size_t skip = 0; skip < std::min<std::size_t>(3, text.size()); ++skip) {
    const std::string start = base64_start(text.substr(skip));
    forms.push_back(start.size() < k_shortest_telltale ? padded_base64(text.substr(skip)) : start);
    forms.push_back(replace_all(replace_all(forms.back(), "+", "-"), "/", "_"));
  }
  const std::string whole = base64_start(text);
  for (std::size_t at = 0; at + k_shortest_telltale <= whole.size(); at += line_length) {
    forms.push_back(whole.substr(at, line_length));
  }
  return forms;
}

Strings url_forms(std::string_view text) {
  std::string upper;
  std::string lower;
  for (const char c : text) {
    const std::string escape = fmt::format("%{:02X}", static_cast<unsigned char>(c));
    const bool is_plain = is_word({&c, 1}, "-._~");
    upper += is_plain ? std::string(1, c) : escape;
    lower += is_plain ? std::string(1, c) : lower_ascii(escape);
  }
  return {upper, lower, replace_all(upper, "%2F", "/"), replace_all(upper, "%20", "+")};
}

Strings json_forms(std::string_view text) {
  Strings forms;
  for (const bool is_ascii : {false, true}) {
    const std::string quoted = Json(text).dump(-1, ' ', is_ascii, Json::error_handler_t::replace);
    forms.push_back(quoted.substr(1, quoted.size() - 2));
  }
  return forms;
}

Strings xml_forms(std::string_view text) {
  const std::string content =
      replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  const std::string attribute = replace_all(content, "\"", "&quot;");
  return {content, attribute, replace_all(attribute, "'", "&apos;"),
          replace_all(attribute, "'", "&#x27;")};
}

Strings quoted_forms(std::string_view text) {
  return {replace_all(text, "\"", "\\\""), replace_all(text, "'", "''"),
          replace_all(text, "'", "'\\''")};
}

/// Escapes a value as Bash's `export -p` and `printf %q` do.
Strings bash_forms(std::string_view text) {
  return {with_backslashes(text, "\\\"$`"), with_backslashes(text, " !\"$&'()*,;<>?[\\]^`{|}")};
}

/// A secret that was pasted with its quotes loses them on its way through a shell.
std::string_view without_double_quotes(std::string_view secret) {
  const bool is_quoted = secret.size() > 8 && secret.starts_with('"') && secret.ends_with('"');
  return is_quoted ? secret.substr(1, secret.size() - 2) : secret;
}

/// The two halves into which PowerShell's error messages cut a text that has an ampersand.
std::vector<std::string_view> halves_at_ampersand(std::string_view secret) {
  if (const std::size_t at = secret.find("&+"); at != std::string_view::npos) {
    return {secret.substr(0, at + 2), secret.substr(std::min(at + 3, secret.size()))};
  }
  if (const std::size_t at = secret.rfind('&'); at != std::string_view::npos) {
    return {secret.substr(0, at + 1), secret.substr(at + 1)};
  }
  return {};
}

}  // namespace

Strings encodings_of(std::string_view text) {
  if (text.empty()) {
    return {};
  }
  Strings all{std::string(text)};
  for (const auto encode :
       {base64_forms, url_forms, json_forms, xml_forms, quoted_forms, bash_forms}) {
    for (const std::string& form : encode(text)) {
      add_unique(all, form);
    }
  }
  return all;
}

Strings pieces_of(std::string_view secret) {
  constexpr std::size_t shortest_line = 4;  // A lone brace of a JSON key is no secret.
  Strings pieces{std::string(secret)};
  add_unique(pieces, without_double_quotes(secret));
  for (const std::string& line : words(secret, "\r\n")) {
    if (trim(line).size() >= shortest_line) {
      add_unique(pieces, trim(line));
    }
  }
  for (const std::string_view half : halves_at_ampersand(secret)) {
    if (half.size() >= k_shortest_telltale) {
      add_unique(pieces, half);
    }
  }
  return pieces;
}

Strings telltales_of(std::string_view secret) {
  if (secret.size() < k_shortest_telltale) {
    return {};
  }
  Strings forms = encodings_of(without_double_quotes(secret));
  const std::string longest_line = std::ranges::max(words(secret, "\r\n"), {}, &std::string::size);
  for (const std::string& form : encodings_of(trim(longest_line))) {
    add_unique(forms, form);
  }
  std::erase_if(forms, [](const std::string& form) { return form.size() < k_shortest_telltale; });
  return forms;
}

}  // namespace ci_driver::run
