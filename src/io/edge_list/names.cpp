#include "io/edge_list/names.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/text.hpp"
#include "io/text/numbers.hpp"

namespace sprat::io {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kSources = " source src from origin sender von quelle ";
constexpr std::string_view kTargets =
    " target tgt trg dst dest destination to receiver recipient nach ziel ";

struct Pair {
  std::string_view firsts;
  std::string_view seconds;
  bool fixes_order;  // if not, the source is whichever the file has first
  std::optional<bool> bipartite;
};

constexpr auto kPairs = std::to_array<Pair>({
    {kSources, kTargets, true, false},
    {" user uid customer reviewer visitor session ",
     " item iid movie film product asin book isbn song track artist game business anime article ",
     false, true},
    {" doc document ", " word term token ", false, true},
    {" row ", " col column ", true, {}},
    {" user follower ", " friend followee followed following ", false, false},
    {" citing parent head subject start ", " cited child tail object end ", false, false},
    {" u ", " v ", false, false},
    {" i ", " j ", false, false},
    {" s h ", " t ", false, false},
});

// Names that differ only by one of these pairs, as "gene1" and "gene2" do, are of one set.
constexpr auto kMarks = std::to_array<std::array<std::string_view, 2>>(
    {{kSources, kTargets}, {" 1 ", " 2 "}, {" 0 ", " 1 "}, {" a ", " b "}, {" start ", " end "}});

constexpr std::string_view kMeasures =
    " weight weights w value val data count cost distance length capacity score rating "
    "duration ";
constexpr std::string_view kTimes =
    " time timestamp timeset ts t date datetime year month week day hour epoch unixtime created "
    "updated zeit datum ";

bool is_among(std::string_view word, std::string_view words) {
  return words.find(concat(" ", word, " ")) != std::string_view::npos;
}

constexpr bool is_upper(char c) noexcept { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) noexcept {
  return is_upper(c) || (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) >= 0x80;
}

Words words_of(std::string_view name) {
  // RecBole puts a type after each name.
  if (const std::size_t colon = name.rfind(':');
      colon != std::string_view::npos && is_among(name.substr(colon), " :token :float "))
    name = name.substr(0, colon);
  Words words;
  char before = ' ';
  for (const char c : name) {
    const bool goes_on =
        is_digit(c) ? is_digit(before) : is_letter(before) && (is_upper(before) || !is_upper(c));
    if (is_digit(c) || is_letter(c)) {
      if (!goes_on) words.emplace_back();
      words.back() += lowercase({&c, 1});
    }
    before = c;
  }
  return words;
}

// Whether it is one of the `words`, perhaps with the likes of "node" and "id" after it.
bool is_called(std::string_view name, std::string_view words) {
  const std::string letters = plain(name);
  std::string_view core = letters;
  for (const std::string_view suffix : {"idx", "index", "id", "node", "vertex"}) {
    if (!is_among(core, words) && core.ends_with(suffix)) core.remove_suffix(suffix.size());
  }
  return is_among(core, words);
}

bool differ_by_marks(const Words& first, const Words& second) {
  const auto [a, b] = std::ranges::mismatch(first, second);
  if (a == first.end() || b == second.end() || !std::equal(a + 1, first.end(), b + 1, second.end()))
    return false;
  return std::ranges::any_of(
      kMarks, [&](const auto& marks) { return is_among(*a, marks[0]) && is_among(*b, marks[1]); });
}

}  // namespace

Role role_of(std::string_view name, bool is_first) {
  const Words words = words_of(name);
  const auto has = [&](std::string_view any) {
    return std::ranges::any_of(words, [&](const std::string& w) { return is_among(w, any); });
  };
  const std::string whole = plain(name);
  if (words.empty() || words[0] == "unnamed" || is_among(whole, " id idx index key edgeid eid ") ||
      (is_first && is_among(whole, " no nr row rowid rownum line edge link ")))
    return Role::index;
  if (is_among(whole, " weight weights edgeweight ")) return Role::weight;
  // A longer name, such as "p_value" or "source_count", may well measure something else.
  if (is_among(whole, kMeasures)) return Role::measure;
  if (words.back() == "id") return Role::id;
  const bool is_amount = is_among(words.back(), kMeasures) || has(" travel duration per ");
  if (has(kTimes) && !is_amount && (words.size() == 1 || !has(" t "))) return Role::time;
  const bool is_label = has(" label type class kind category relation rel predicate layer ");
  return is_label ? Role::label : Role::unknown;
}

std::optional<Pairing> pairing_of(std::string_view first, std::string_view second) {
  for (const bool is_reversed : {false, true}) {
    const std::string_view a = is_reversed ? second : first;
    const std::string_view b = is_reversed ? first : second;
    for (const Pair& pair : kPairs) {
      if (is_called(a, pair.firsts) && is_called(b, pair.seconds)) {
        const Claim claim = pair.fixes_order ? Claim::direction : Claim::words;
        return Pairing{a.size() == 1 ? Claim::series : claim, is_reversed && pair.fixes_order,
                       pair.bipartite};
      }
    }
    if (differ_by_marks(words_of(a), words_of(b)))
      return Pairing{Claim::series, is_reversed && a.size() > 1};
  }
  return std::nullopt;
}

std::string plain(std::string_view name) {
  std::string key;
  for (const std::string& word : words_of(name)) key += word;
  return key;
}

}  // namespace sprat::io
