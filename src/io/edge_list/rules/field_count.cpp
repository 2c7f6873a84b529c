// Every edge has as many fields as the first, or as the columns have names.
#include <limits>

#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {

void count_fields(Study& study) {
  Dialect& dialect = study.dialect;
  const bool has_chosen = !study.options.columns.empty();
  const bool is_free = has_chosen && !study.header;
  const bool is_declared = study.names.size() > 0 && !study.names_line;
  const int needed = std::max({dialect.source, dialect.target, dialect.weight.value_or(0)}) + 1;
  const int most = std::max({study.fields, needed, has_chosen ? study.edges()[0].size() : 0});
  dialect.most_fields = is_free ? std::numeric_limits<int>::max() : most;
  // Between blanks, a field that is missing would move the others along.
  const bool needs_all = dialect.delimiter == kBlanks && !is_free && !is_declared;
  dialect.least_fields = needs_all ? dialect.most_fields : needed;
  if (is_declared && dialect.weight)
    dialect.most_fields = std::max(dialect.most_fields, study.names.size());
  dialect.may_be_adjacency = may_be_adjacency(study);
  if (is_free && dialect.may_be_adjacency) dialect.usual_fields = study.fields;
}

}  // namespace sprat::io::rules
