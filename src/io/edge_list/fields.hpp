// What one field of an edge list may hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sprat::io {

bool is_number(std::string_view field);
/// With either decimal mark.
bool is_any_number(std::string_view field);

/// Whether it is blank, or stands for no value, as NA and ? do.
bool is_missing(std::string_view field);

/// A number or a dict, or what may be meant as a number, such as $5 or 2.5km. A date is not.
bool may_be_weight(std::string_view field);

/// An integer, or one that a program wrote as a real number without losing a digit: 7.0, or 1e+05.
std::optional<std::int64_t> to_id(std::string_view field);

/// Whether it is what is left of a long id that was rounded, as 1.23457E+11 is.
bool is_rounded_id(std::string_view field);

/// A number whose decimal mark is `decimal`, with a point for that, and without the other mark,
/// which may part its thousands. Nothing if it is no such number.
std::optional<std::string> with_point(std::string_view field, char decimal);

/// Whether it is a dict of attributes, as NetworkX writes: {'weight': 2.5, 'colour': 'red'}.
constexpr bool is_dict(std::string_view field) noexcept {
  return field.starts_with('{') && field.ends_with('}');
}

/// The text of the number under `key` in such a dict, or of whatever else is there.
std::optional<std::string_view> attribute_in(std::string_view dict, std::string_view key);

/// Whether it is one of Gephi's types of edge, and if so, whether that goes both ways.
std::optional<bool> to_undirected(std::string_view field);

}  // namespace sprat::io
