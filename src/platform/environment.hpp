#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace sprat {

/// An environment variable's text, which is empty if it is not set.
inline std::string_view environment(const char* name) noexcept {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

/// The number, 0 or more, with which an environment variable starts.
inline std::optional<std::int64_t> environment_count(const char* name) noexcept {
  const std::string_view text = environment(name);
  std::int64_t count = -1;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count < 0 ? std::nullopt : std::optional{count};
}

}  // namespace sprat
