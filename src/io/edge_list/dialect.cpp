// A row is passed over as a title or a header only if it cannot be an edge. Anything else is taken
// for one, so that if it is not, the reader refuses it with its line.
#include "io/edge_list/dialect.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <vector>

namespace sprat::io {
namespace {

constexpr std::size_t kSampleRows = 32;
constexpr std::string_view kDelimiters = ";\t,| ";

// Without case, spaces or punctuation.
constexpr std::string_view kSources =
    " source src from fromnodeid fromnode fromid sourceid sourcenode srcid node1 id1 ";
constexpr std::string_view kTargets =
    " target dst dest destination to tonodeid tonode toid targetid targetnode dstid node2 id2 ";
constexpr std::string_view kWeights =
    " weight weights edgeweight w value val data count cost distance length capacity score rating ";

std::string plain(std::string_view name) {
  std::string key = lowercase(name);
  std::erase_if(key, [](char c) { return is_blank(c) || c == '_' || c == '-' || c == '.'; });
  return key;
}

std::optional<int> column_among(const Row& header, std::string_view names) {
  for (int i = 0; i < header.size(); ++i) {
    if (names.find(concat(" ", plain(header[i]), " ")) != std::string_view::npos) return i;
  }
  return std::nullopt;
}

bool is_number(std::string_view field) { return to_real(field).has_value(); }

std::string_view marks_of(const EdgeListOptions& options) {
  return options.comments ? std::string_view{*options.comments} : "#%";
}

bool is_comment(const Scanner& text, const EdgeListOptions& options) {
  return marks_of(options).find(text.peek()) != std::string::npos;
}

std::optional<Dims> shape_in(std::string_view comment) {
  if (!comment.starts_with(kShapeComment)) return std::nullopt;
  const Row words{comment.substr(kShapeComment.size()), kBlanks};
  const Dims shape{to_integer(words[0]).value_or(-1), to_integer(words[2]).value_or(-1)};
  const bool is_one = words.size() == 3 && words[1] == "x" && shape[0] >= 0 && shape[1] >= 0;
  return is_one ? std::optional{shape} : std::nullopt;
}

class Sample {
 public:
  Sample(Scanner text, const EdgeListOptions& options, bool named)
      : options_(options), named_(named) {
    delimiters_ = options.delimiter ? std::string{*options.delimiter} : std::string{kDelimiters};
    dialect_.preamble = options.skip_rows;
    while (lines_.size() < kSampleRows && text.next_line()) {
      if (text.line_number() <= options.skip_rows) continue;
      if (is_comment(text, options)) {
        if (lines_.empty() && !dialect_.shape) dialect_.shape = shape_in(text.line());
        comments_.push_back(text);
      } else if (text.line().find_first_not_of(delimiters_ + " \t\"") != std::string_view::npos) {
        lines_.push_back(text);
      }
    }
    for (std::size_t i = 0; i < 2 && i < options.columns.size(); ++i) {
      if (const int* position = std::get_if<int>(&options.columns[i])) ids_[i] = *position;
    }
  }

  Dialect dialect() && {
    if (lines_.empty()) return dialect_;
    if (options_.header || !find_known_header()) {
      choose_delimiter();
      options_.header ? follow_option(*options_.header) : pass_over_text();
    }
    choose_columns();
    dialect_.preamble = lines_[std::min(first_, lines_.size() - 1)].line_number() -
                        (first_ < lines_.size() ? 1 : 0);
    dialect_.first_is_a_guess = !options_.header && !header_ && !dialect_.shape;
    const Row edge = row(first_);
    dialect_.has_names =
        named_ && !(is_number(edge[dialect_.source]) && is_number(edge[dialect_.target]));
    for (const Scanner& comment : comments_) {
      if (dialect_.has_names) expect_no_edge(comment, dialect_, options_);
    }
    return dialect_;
  }

 private:
  Row row(std::size_t i) const {
    Row fields;
    if (i < lines_.size()) fields.split(lines_[i].line(), dialect_.delimiter);
    if (dialect_.delimiter == kBlanks) fields.drop_comment(marks_of(options_));
    return fields;
  }

  bool has_numbers(std::size_t i) const {
    const Row fields = row(i);
    return is_number(fields[ids_[0]]) && is_number(fields[ids_[1]]);
  }

  std::optional<int> position_of(const Row& header, std::size_t k) const {
    if (options_.columns.empty())
      return column_among(header, std::array{kSources, kTargets, kWeights}[k]);
    if (const int* position = std::get_if<int>(&options_.columns[k])) return *position;
    return column_among(header,
                        concat(" ", plain(std::get<std::string>(options_.columns[k])), " "));
  }

  // A row that names a source and a target, under nothing but titles.
  bool find_known_header() {
    const bool by_name =
        options_.columns.empty() || std::holds_alternative<std::string>(options_.columns[0]);
    for (std::size_t h = 0; by_name && h < lines_.size(); ++h) {
      for (const char delimiter : delimiters_) {
        dialect_.delimiter = delimiter;
        const Row names = row(h);
        if (!position_of(names, 0) || !position_of(names, 1)) continue;
        if (delimiter == kBlanks && h + 1 < lines_.size() && row(h + 1).size() != names.size())
          continue;
        if (first_possible_edge(h, names.size()) < h) return false;
        header_ = h;
        first_ = h + 1;
        return true;
      }
    }
    return false;
  }

  // The first row before `end` that starts with a number, or has as many fields as an edge.
  std::size_t first_possible_edge(std::size_t end, int fields) const {
    std::size_t i = 0;
    while (i < end && row(i).size() != fields && !is_number(row(i)[0])) ++i;
    return i;
  }

  // The one that first gives a row of numbers, or else the first that parts the last row.
  void choose_delimiter() {
    for (numeric_ = 0; numeric_ < lines_.size(); ++numeric_) {
      for (const char delimiter : delimiters_) {
        dialect_.delimiter = delimiter;
        if (!has_numbers(numeric_)) continue;
        const std::string_view line = lines_[numeric_].line();
        const bool may_mix =
            delimiter == '\t' && !options_.delimiter && !named_ && options_.columns.empty();
        if (may_mix && Row{line, kBlanks} == row(numeric_)) dialect_.delimiter = kBlanks;
        return;
      }
    }
    for (const char delimiter : delimiters_) {
      dialect_.delimiter = delimiter;
      if (row(lines_.size() - 1).size() > 1) return;
    }
  }

  void follow_option(bool has_header) {
    if (has_header) header_ = first_++;
  }

  void pass_over_text() {
    const bool has_names = numeric_ == lines_.size();
    if (has_names) {
      while (first_ + 1 < lines_.size() && row(first_).size() < 2 && dialect_.delimiter != kBlanks)
        ++first_;
    } else {
      first_ = first_possible_edge(numeric_, row(numeric_).size());
    }
    // A header has no numbers, where the row under it has some.
    const Row names = row(first_);
    const Row next = row(first_ + 1);
    bool names_numbers = false;
    for (int i = 0; i < names.size(); ++i) {
      if (is_number(names[i])) return;
      names_numbers |= is_number(next[i]);
    }
    if (names_numbers && (has_names || first_ + 1 == numeric_)) header_ = first_++;
  }

  // SNAP and NumPy write the header as the last comment before the edges.
  Row names_in_comment() const {
    const auto is_above = [&](const Scanner& line) {
      return line.line_number() < lines_[first_].line_number();
    };
    const auto last = std::ranges::find_if(comments_.rbegin(), comments_.rend(), is_above);
    if (last == comments_.rend() || !options_.columns.empty()) return {};
    const std::string_view line = last->line();
    const Row names{line.substr(line.find(last->peek()) + 1), dialect_.delimiter};
    const bool is_header =
        names.size() == row(first_).size() && position_of(names, 0) && position_of(names, 1);
    return is_header ? names : Row{};
  }

  void choose_columns() {
    const Row names = header_ ? row(*header_) : names_in_comment();
    const Scanner& place = lines_[header_.value_or(first_)];
    const bool is_known = position_of(names, 0) && position_of(names, 1);
    const int fields =
        is_known && names.size() > 0 ? names.size() : std::max(row(first_).size(), 2);
    for (std::size_t k = 0; k < options_.columns.size(); ++k) {
      if (position_of(names, k)) continue;
      place.fail("there is no header with the column ",
                 in_quotes(std::get<std::string>(options_.columns[k])));
    }
    if (is_known) {
      dialect_.source = position_of(names, 0).value_or(0);
      dialect_.target = position_of(names, 1).value_or(1);
    }
    if (options_.columns.size() != 2) dialect_.weight = position_of(names, 2);
    if (!is_known && fields == 3 && names.size() != 3) dialect_.weight = 2;

    // pandas writes its row numbers as a first column without a name.
    const int named_fields = fields - (is_known && names[0].empty() ? 1 : 0);
    const bool is_clear = is_known      ? dialect_.weight || named_fields == 2
                          : fields == 2 ? !dialect_.weight
                                        : fields == 3 && dialect_.weight == 2;
    if (options_.columns.empty() && !is_clear) {
      place.fail("which of the columns of ", in_quotes(place.line()),
                 " are the source, the target and any weight? Set columns to their names, or their "
                 "positions from 0; or if this line is a title, set skip_rows");
    }
    const int last = std::max({dialect_.source, dialect_.target, dialect_.weight.value_or(0)});
    const bool is_free = !header_ && !options_.columns.empty();
    dialect_.most_fields = is_free ? std::numeric_limits<int>::max() : std::max(fields, last + 1);
    dialect_.least_fields =
        dialect_.delimiter == kBlanks && !is_free ? dialect_.most_fields : last + 1;
  }

  const EdgeListOptions& options_;
  bool named_;
  std::string delimiters_;
  std::array<int, 2> ids_{0, 1};  // their columns, until a header says otherwise
  std::vector<Scanner> lines_;    // that are neither blank nor comments
  std::vector<Scanner> comments_;

  Dialect dialect_;
  // Among `lines_`: the header, the first edge, and the first row whose ids are numbers.
  std::optional<std::size_t> header_;
  std::size_t first_ = 0;
  std::size_t numeric_ = 0;
};

}  // namespace

Dialect find_dialect(Scanner top, const EdgeListOptions& options, bool named) {
  return Sample{top, options, named}.dialect();
}

bool read_row(const Scanner& text, const Dialect& dialect, const EdgeListOptions& options,
              Row& row) {
  if (is_comment(text, options)) return false;
  const bool is_whole = row.split(text.line(), dialect.delimiter);
  const int fields = row.size();
  if (dialect.delimiter == kBlanks) row.drop_comment(marks_of(options));
  if (!is_whole && row.size() == fields)
    text.fail("a quote is not closed at the end of its field, in ", in_quotes(text.line()));
  if (row.size() == 0) return false;
  if (row.size() < dialect.least_fields || row.size() > dialect.most_fields) {
    text.fail(in_quotes(text.line()), " has ", row.size(), row.size() == 1 ? " field" : " fields",
              ", but an edge here has ",
              std::clamp(row.size(), dialect.least_fields, dialect.most_fields),
              "; if that is meant, set columns, delimiter or skip_rows");
  }
  return true;
}

void expect_no_edge(const Scanner& comment, const Dialect& dialect,
                    const EdgeListOptions& options) {
  const Row row{comment.line(), dialect.delimiter};
  const bool is_tag = row[0].size() > 1 && !is_blank(row[0][1]);
  const bool fits = row.size() >= dialect.least_fields && row.size() <= dialect.most_fields;
  if (options.comments || !is_tag || !fits || (dialect.weight && !is_number(row[*dialect.weight])))
    return;
  comment.fail(
      in_quotes(comment.line()),
      " may be a comment or an edge; set comments to the marks that start one, which may be none");
}

}  // namespace sprat::io
