#include "ci_driver/base/hash.hpp"

#include <array>

// The EVP interface would load OpenSSL's providers and configuration on each start of `plan`.
#define OPENSSL_API_COMPAT 10101
#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

namespace ci_driver {

struct Hasher::State {
  SHA256_CTX context;
};

Hasher::Hasher() : m_state(std::make_unique<State>()) {
  SHA256_Init(&m_state->context);
}

Hasher::Hasher(Hasher&&) noexcept = default;
Hasher& Hasher::operator=(Hasher&&) noexcept = default;
Hasher::~Hasher() = default;

Hasher& Hasher::add_bytes(std::string_view bytes) {
  SHA256_Update(&m_state->context, bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::add(std::string_view name, std::string_view value) {
  for (const std::string_view field : {name, value}) {
    add_bytes(fmt::format_int(field.size()).c_str()).add_bytes(":").add_bytes(field);
  }
  return *this;
}

std::string Hasher::hex() const {
  SHA256_CTX copy = m_state->context;
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &copy);
  return to_hex(digest);
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);  // It may be another OpenSSL's.
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    text += digits[byte >> 4U];
    text += digits[byte & 0xFU];
  }
  return text;
}

std::string sha256(std::string_view bytes) {
  return Hasher().add_bytes(bytes).hex();
}

}  // namespace ci_driver
