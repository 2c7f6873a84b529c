// An edge program's loads: any rows, perhaps times a matrix, and any choice of their columns.
#if defined(SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL
#undef SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL
#else
#define SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/cache.hpp"
#include "kernels/edge_program/formulas-inl.hpp"
#include "kernels/edge_program/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

inline constexpr std::int64_t kBlockEdges = 64;
inline constexpr std::int64_t kMostLines = 8;
inline constexpr std::int64_t kIndicesAhead = 2 * kBlockEdges;
inline constexpr std::int64_t kPackedBytes = 128;
template <class T>
inline constexpr std::int64_t kTileOf = 512 / sizeof(T);

/// Whether rows of that width lie end to end in a register, and are not padded to whole vectors.
template <class T>
constexpr bool is_packed(std::int64_t width) {
  return width % kLanesOf<T> != 0 && width * std::int64_t{sizeof(T)} < kPackedBytes;
}

/// From one edge's row to the next one's in a register, for a tile of that many features.
template <class T>
constexpr std::int64_t pitch_of(std::int64_t width, std::int64_t features) {
  return is_packed<T>(width) ? features : round_up(features, kLanesOf<T>);
}

/// Calls `body(std::type_identity<S>{})` with the element type of a dtype whose wide type is `T`.
template <class T, class Body>
HWY_INLINE void visit_stored(DType dtype, const Body& body) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::float16) return body(std::type_identity<Float16>{});
    if (dtype == DType::bfloat16) return body(std::type_identity<BFloat16>{});
  }
  body(std::type_identity<T>{});
}

/// The chosen columns of a load's matrix, in rows of whole vectors.
template <class T>
class Projection {
 public:
  Projection(const Load& load, const Array& matrix, std::int64_t width)
      : stride_(load.rows.strides()[1]), elements_(matrix.size(0) * round_up(width, kLanesOf<T>)) {
    const Indices columns = load.columns;
    const std::int64_t padded = round_up(width, kLanesOf<T>);
    for (std::int64_t k = 0; k < matrix.size(0); ++k) {
      const T* from = static_cast<const T*>(matrix.data()) + k * matrix.strides()[0];
      for (std::int64_t f = 0; f < padded; ++f)
        elements_[k * padded + f] = from[columns.map(std::min(f, width - 1)) * matrix.strides()[1]];
      rows_.push_back(&elements_[k * padded]);
    }
  }

  /// The elements of a row that it reads.
  Range reach() const { return {0, (std::ssize(rows_) - 1) * stride_ + 1}; }

  HWY_INLINE void multiply(const T* row, Range features, T* to) const {
    Combination<T>{row, stride_, rows_.data(), std::ssize(rows_)}.emit(
        features.begin, round_up(features.end, kLanesOf<T>),
        [&](std::int64_t f, Vector<T> sums)
            HWY_ATTR { hn::StoreU(sums, Tag<T>{}, to + (f - features.begin)); });
  }

 private:
  std::int64_t stride_;
  Scratch<T> elements_;
  std::vector<const T*> rows_;
};

/// One store into a row of a register. What it writes past its own features, the next overwrites.
struct Move {
  enum class Kind : std::uint8_t { vector, half_vector, broadcast };

  Kind kind;
  std::int64_t from;  ///< In the row.
  std::int64_t to;    ///< In the tile.
};

template <class T>
class Loader {
 public:
  Loader() = default;

  Loader(const Load& load, std::int64_t width)
      : data_(static_cast<const std::byte*>(load.rows.data())),
        dtype_(load.rows.dtype()),
        row_bytes_(load.rows.strides()[0] * size_of(dtype_)),
        by_(load.by),
        index_(load.index),
        width_(width) {
    if (load.matrix) {
      projection_.emplace(load, *load.matrix, width);
      return;
    }
    const Indices columns = load.columns;
    const Dims& strides = load.rows.strides();
    for (std::int64_t f = 0; f < pitch_of<T>(width, width); ++f)
      offsets_.push_back(columns.map(std::min(f, width - 1)) * strides[1]);
    plan_moves();
    is_in_place_ = dtype_ == dtype_of<T> && !is_packed<T>(width) && stretch(0, width, 1) == width;
    const std::int64_t last_element =
        std::max<std::int64_t>((load.rows.size(0) - 1) * strides[0], 0) +
        std::max<std::int64_t>((load.rows.size(1) - 1) * strides[1], 0);
    last_whole_row_ = (last_element + 1 - offset_of(0) - std::ssize(offsets_)) * size_of(dtype_);
  }

  /// Points `values` at each position's features, which are copied to `spare` if they must be.
  void load(Range positions, const std::int64_t* groups, Range features, T* spare,
            const T** values) const {
    std::array<const std::byte*, kBlockEdges> block;
    const std::byte** rows = block.data();
    const std::int64_t edges = positions.size();
    if (edges <= 0) return;
    if (by_ == RowOf::index) {
      index_.visit([&](const auto* index) HWY_ATTR {
        for (std::int64_t e = 0; e < edges; ++e)
          rows[e] = data_ + index[positions.begin + e] * row_bytes_;
      });
    } else {
      for (std::int64_t e = 0; e < edges; ++e)
        rows[e] = data_ + (by_ == RowOf::group ? groups[e] : positions.begin + e) * row_bytes_;
    }
    if (!is_in_place_) return copy(rows, edges, features, spare);
    const auto is_whole = [&](const std::byte* row) { return row - data_ <= last_whole_row_; };
    if (features.size() % kLanes == 0 || std::all_of(rows, rows + edges, is_whole)) {
      for (std::int64_t e = 0; e < edges; ++e)
        values[e] = reinterpret_cast<const T*>(rows[e]) + offset_of(features.begin);
      return;
    }
    copy(rows, edges, features, spare);
    const std::int64_t pitch = pitch_of<T>(width_, features.size());
    for (std::int64_t e = 0; e < edges; ++e) values[e] = spare + e * pitch;
  }

  /// The most cache lines of a row that are worth prefetching, for a tile.
  std::int64_t lines_of(Range features) const {
    if (by_ != RowOf::index) return 0;
    const std::int64_t size = size_of(dtype_);
    const Range reach = reach_of(features);
    const std::int64_t bytes = std::max<std::int64_t>(reach.size(), 1) * size;
    const auto start = reinterpret_cast<std::intptr_t>(data_ + reach.begin * size);
    const std::int64_t step = std::gcd(row_bytes_, kCacheLine);
    const std::int64_t latest_start = kCacheLine - step + start % step;
    return std::min(ceil_div(latest_start + bytes, kCacheLine), kMostLines);
  }

  /// Lists that many `lines` of each position's row, and gives the end of the list.
  std::int64_t* list_lines(Range positions, Range features, std::int64_t lines,
                           std::int64_t* list) const {
    const std::int64_t first =
        reinterpret_cast<std::intptr_t>(data_) + reach_of(features).begin * size_of(dtype_);
    const std::int64_t ahead = std::min(kIndicesAhead, index_.size() - positions.end);
    index_.from(positions.begin).visit([&](const auto* index) HWY_ATTR {
      // The rows' prefetches leave the hardware no room to fetch the indices in time.
      prefetch_row(reinterpret_cast<const std::byte*>(index + ahead),
                   positions.size() * std::int64_t{sizeof(*index)});
      list_rows(index, positions.size(), first, row_bytes_, lines, list);
    });
    return list + positions.size() * lines;
  }

  void copy_first_row(Range features, T* to) const { copy(&data_, 1, features, to); }

 private:
  static constexpr std::int64_t kLanes = kLanesOf<T>;
  static constexpr std::int64_t kTile = kTileOf<T>;

  // How many of at most `most` features from `first` read elements that are `step` apart.
  std::int64_t stretch(std::int64_t first, std::int64_t most, std::int64_t step) const {
    std::int64_t count = 1;
    while (count < most && offset_of(first + count) == offset_of(first) + count * step) ++count;
    return count;
  }

  void plan_moves() {
    for (std::int64_t f = 0; f < std::ssize(offsets_);) {
      if (f % kTile == 0) moves_.emplace_back();
      const std::int64_t most = std::min({kLanes, kTile - f % kTile, std::ssize(offsets_) - f});
      const std::int64_t run = stretch(f, most, 1);
      const auto add = [&](Move::Kind kind, std::int64_t features) {
        moves_.back().push_back({kind, offset_of(f), f % kTile});
        f += features;
      };
      if (run == kLanes) {
        add(Move::Kind::vector, kLanes);
      } else if (run > 1 && 2 * run >= kLanes) {
        add(Move::Kind::half_vector, kLanes / 2);
      } else {
        add(Move::Kind::broadcast, stretch(f, most, 0));
      }
    }
  }

  // A fixed count of lines is a few vector stores. The next row overwrites the excess.
  template <class I>
  static HWY_INLINE void list_rows(const I* index, std::int64_t edges, std::int64_t first,
                                   std::int64_t row_bytes, std::int64_t lines, std::int64_t* list) {
    const Tag<std::int64_t> d;
    const auto starts = hn::ShiftLeft<std::countr_zero(std::uint64_t{kCacheLine})>(hn::Iota(d, 0));
    for (std::int64_t e = 0; e < edges; ++e, list += lines) {
      const std::int64_t row = first + index[e] * row_bytes;
      for (std::int64_t i = 0; i < kMostLines; i += kLanesOf<std::int64_t>)
        hn::StoreU(hn::Add(hn::Set(d, row + i * kCacheLine), starts), d, list + i);
    }
  }

  std::int64_t offset_of(std::int64_t feature) const {
    return offsets_[static_cast<std::size_t>(feature)];
  }

  // From the element of a row that the first feature reads, to that of the last.
  Range reach_of(Range features) const {
    if (projection_) return projection_->reach();
    return {offset_of(features.begin), offset_of(features.end - 1) + 1};
  }

  void copy(const std::byte* const* rows, std::int64_t edges, Range features, T* to) const {
    const std::int64_t pitch = pitch_of<T>(width_, features.size());
    if (projection_) {
      for (std::int64_t e = 0; e < edges; ++e)
        projection_->multiply(reinterpret_cast<const T*>(rows[e]), features, to + e * pitch);
      return;
    }
    const std::span<const Move> moves = moves_[static_cast<std::size_t>(features.begin / kTile)];
    visit_stored<T>(dtype_, [&]<class S>(std::type_identity<S>) HWY_ATTR {
      for (std::int64_t e = 0; e < edges; ++e) {
        const auto* row = reinterpret_cast<const S*>(rows[e]);
        for (const Move& move : moves) {
          const S* from = row + move.from;
          T* own = to + e * pitch + move.to;
          if (move.kind == Move::Kind::vector) {
            widen<kLanes>(from, own);
          } else if (move.kind == Move::Kind::half_vector) {
            widen<kLanes / 2>(from, own);
          } else {
            hn::StoreU(hn::Set(Tag<T>{}, convert<T>(*from)), Tag<T>{}, own);
          }
        }
      }
    });
  }

  const std::byte* data_ = nullptr;
  DType dtype_ = dtype_of<T>;
  std::int64_t row_bytes_ = 0;
  RowOf by_ = RowOf::all;
  Indices index_;
  std::int64_t width_ = 0;
  bool is_in_place_ = false;           // whether the rows can be read where they lie
  std::int64_t last_whole_row_ = 0;    // in bytes: the last whose padding is within the array too
  std::vector<std::int64_t> offsets_;  // of each feature in a row, in elements
  std::vector<std::vector<Move>> moves_;  // of each tile
  std::optional<Projection<T>> projection_;
};

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
