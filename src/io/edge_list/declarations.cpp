#include "io/edge_list/declarations.hpp"

#include <string>

namespace sprat::io {
namespace {

// The two sizes in those fields, if the row has `fields`.
std::optional<Dims> sizes_in(const Row& row, int fields, int first, int second) {
  const Dims sizes{to_integer(row[first]).value_or(-1), to_integer(row[second]).value_or(-1)};
  return row.size() == fields && sizes[0] >= 0 && sizes[1] >= 0 ? std::optional{sizes}
                                                                : std::nullopt;
}

// KONECT starts with "% sym unweighted", and perhaps then "% edges rows columns".
std::optional<Declared> by_konect(std::span<const Scanner> comments) {
  const Row words{comments[0].line(), kBlanks};
  const std::string_view structure = words[1];
  const std::string_view weights = words[2];
  if (words[0] != "%" || (structure != "sym" && structure != "asym" && structure != "bip"))
    return std::nullopt;
  Declared declared{
      .names = weights == "unweighted" ? "source target time time" : "source target weight time",
      .one_based = true,
      .bipartite = structure == "bip"};
  if (structure == "sym") {
    const bool has_parallel_edges =
        weights == "positive" || weights == "dynamic" || weights.starts_with("multi");
    declared.mirror = has_parallel_edges ? Mirror::added : Mirror::merged;
  }
  if (comments.size() > 1)
    declared.least_shape = sizes_in({comments[1].line(), kBlanks}, 4, 2, 3).value_or(Dims{0, 0});
  return declared;
}

}  // namespace

Declared declared_in(std::span<const Scanner> comments) {
  if (comments.empty()) return {};
  if (const std::optional<Declared> konect = by_konect(comments)) return *konect;
  Declared declared;
  for (const Scanner& comment : comments) {
    const std::string_view line = comment.line();
    if (lowercase(line).starts_with("# undirected graph")) declared.mirror = Mirror::merged;
    if (!line.starts_with(kShapeComment) || declared.shape) continue;
    const Row words{line.substr(kShapeComment.size()), kBlanks};
    if (words[1] == "x") declared.shape = sizes_in(words, 3, 0, 2);
    if (declared.shape) declared.names = "source target weight";
  }
  return declared;
}

}  // namespace sprat::io
