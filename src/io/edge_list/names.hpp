// What the names of columns mean. They are compared by their words, in any letter case, so that
// "FromNodeId", "from_node" and "From" are alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sprat::io {

enum class Role : std::uint8_t {
  unknown,
  weight,   ///< That very word.
  measure,  ///< One word such as "rating" or "distance".
  time,
  index,  ///< Of the row or the edge. A column without a name is one.
  id,     ///< Of something else, as "order_id" is. It may be an end.
  label,  ///< Such as "type", which may be a number without being a weight.
};

/// Over the first column, the likes of "no" and "edge" are an index too.
Role role_of(std::string_view name, bool is_first = false);

inline bool names_a_weight(std::string_view name) {
  const Role role = role_of(name);
  return role == Role::weight || role == Role::measure;
}

/// How strongly a pair of names points to the ends, from the weakest.
enum class Claim : std::uint8_t {
  series,     ///< Nodes are often called so too: "a" and "b", or "gene1" and "gene2".
  words,      ///< Such as "head" and "tail".
  direction,  ///< Such as "source" and "target", which say which is which.
};

/// How the names of two columns show them to be the ends of the edges.
struct Pairing {
  Claim claim;
  bool is_reversed = false;  ///< Whether the second is the source.
  /// Whether they are two sets, as "user" and "item" are, if the names say.
  std::optional<bool> bipartite = false;
};

std::optional<Pairing> pairing_of(std::string_view first, std::string_view second);

/// In lower case, and without spaces or punctuation.
std::string plain(std::string_view name);

}  // namespace sprat::io
