// Building the text of an error.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "sprat/dims.hpp"

namespace sprat {

inline void append(std::string& text, std::string_view part) { text += part; }

template <std::integral T>
void append(std::string& text, T part) {
  text += std::to_string(part);
}

template <class Named>
  requires requires(Named named) { name_of(named); }
void append(std::string& text, Named part) {
  text += name_of(part);
}

/// "2, 3", as between the brackets of a shape or a position.
inline std::string comma_separated(const Dims& dims) {
  std::string text;
  for (const auto value : dims) text.append(text.empty() ? "" : ", ").append(std::to_string(value));
  return text;
}

inline void append(std::string& text, const Dims& part) {
  text.append("(").append(comma_separated(part)).append(part.size() == 1 ? ",)" : ")");
}

/// Joins strings, integers, shapes and named enums.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

}  // namespace sprat
