// An option overrules each rule. Where one cannot tell, it refuses the file and names that option.
#include "io/edge_list/rules.hpp"

#include <utility>

#include "io/edge_list/rules/study.hpp"

namespace sprat::io {

Guess guess_dialect(const Scanner& top, const EdgeListOptions& options, bool renumbers) {
  rules::Study study{options, renumbers, top};
  if (!study.top.lines.empty()) {
    rules::choose_delimiter(study);
    rules::find_header(study);
  }
  if (!study.edges().empty()) {
    rules::read_names(study);
    if (!study.dialect.is_adjacency) {
      rules::choose_ends(study);
      rules::choose_weight(study);
      rules::choose_decimal_mark(study);
      rules::count_fields(study);
    }
    rules::note_doubts(study);
  }
  rules::choose_graph(study);
  return {std::move(study.dialect), std::move(study.doubts)};
}

}  // namespace sprat::io
