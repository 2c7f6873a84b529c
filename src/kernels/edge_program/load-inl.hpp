// An edge program's loads: any rows, perhaps times a matrix, and any choice of their columns.
#if defined(SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL
#undef SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL
#else
#define SPRAT_KERNELS_EDGE_PROGRAM_LOAD_INL
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/cache.hpp"
#include "kernels/edge_program/formulas-inl.hpp"
#include "kernels/edge_program/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

inline constexpr std::int64_t kBlockEdges = 32;
inline constexpr std::int64_t kMostLines = 8;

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
            HWY_ATTR { hn::Store(sums, Tag<T>{}, to + (f - features.begin)); });
  }

 private:
  std::int64_t stride_;
  Scratch<T> elements_;
  std::vector<const T*> rows_;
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
        is_in_place_(dtype_ == dtype_of<T> && !load.matrix) {
    if (load.matrix) {
      projection_.emplace(load, *load.matrix, width);
      return;
    }
    const Indices columns = load.columns;
    for (std::int64_t first = 0; first < width; first += kLanes) {
      bool is_run = true;
      bool is_same = true;
      for (std::int64_t lane = 0; lane < kLanes; ++lane) {
        offsets_.push_back(columns.map(std::min(first + lane, width - 1)) * load.rows.strides()[1]);
        is_run &= offsets_.back() == offset_of(first) + lane;
        is_same &= offsets_.back() == offset_of(first);
      }
      forms_.push_back(is_run ? Form::run : is_same ? Form::same : Form::scattered);
      is_in_place_ &= is_run && offset_of(first) == offset_of(0) + first;
    }
  }

  /// Points `values` at each position's features, which are copied to `spare` if they must be.
  void load(Range positions, const std::int64_t* groups, Range features, T* spare,
            const T** values) const {
    std::array<const std::byte*, kBlockEdges> block;
    const std::byte** rows = block.data();
    const std::int64_t edges = positions.size();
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
    for (std::int64_t e = 0; e < edges; ++e)
      values[e] = reinterpret_cast<const T*>(rows[e]) + offset_of(features.begin);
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
  std::intptr_t* list_lines(Range positions, Range features, std::int64_t lines,
                            std::intptr_t* list) const {
    const std::intptr_t first =
        reinterpret_cast<std::intptr_t>(data_) + reach_of(features).begin * size_of(dtype_);
    const std::int64_t row_bytes = row_bytes_;
    index_.visit([&](const auto* index) HWY_ATTR {
      for (std::int64_t p = positions.begin; p < positions.end; ++p, list += lines) {
        const std::intptr_t row = first + index[p] * row_bytes;
        // A fixed count is a few vector stores. The next row overwrites the excess.
        for (std::int64_t i = 0; i < kMostLines; ++i) list[i] = row + i * kCacheLine;
      }
    });
    return list;
  }

  void copy_first_row(Range features, T* to) const { copy(&data_, 1, features, to); }

 private:
  static constexpr std::int64_t kLanes = kLanesOf<T>;

  // Of the elements that one vector reads.
  enum class Form : std::uint8_t { run, same, scattered };

  std::int64_t offset_of(std::int64_t feature) const {
    return offsets_[static_cast<std::size_t>(feature)];
  }

  // From the element of a row that the first feature reads, to that of the last.
  Range reach_of(Range features) const {
    if (projection_) return projection_->reach();
    return {offset_of(features.begin), offset_of(features.end - 1) + 1};
  }

  void copy(const std::byte* const* rows, std::int64_t edges, Range features, T* to) const {
    const std::int64_t padded = round_up(features.size(), kLanes);
    if (projection_) {
      for (std::int64_t e = 0; e < edges; ++e)
        projection_->multiply(reinterpret_cast<const T*>(rows[e]), features, to + e * padded);
      return;
    }
    visit_stored<T>(dtype_, [&]<class S>(std::type_identity<S>) HWY_ATTR {
      for (std::int64_t f = 0; f < padded; f += kLanes) {
        const std::int64_t* offsets = offsets_.data() + features.begin + f;
        const Form form = forms_[static_cast<std::size_t>((features.begin + f) / kLanes)];
        for (std::int64_t e = 0; e < edges; ++e) {
          const auto* row = reinterpret_cast<const S*>(rows[e]);
          T* own = to + e * padded + f;
          if (form == Form::run) {
            widen(row + offsets[0], own);
          } else if (form == Form::same) {
            hn::Store(hn::Set(Tag<T>{}, convert<T>(row[offsets[0]])), Tag<T>{}, own);
          } else {
            for (std::int64_t lane = 0; lane < kLanes; ++lane)
              own[lane] = convert<T>(row[offsets[lane]]);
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
  bool is_in_place_ = false;           // whether the rows can be read where they lie
  std::vector<std::int64_t> offsets_;  // of each feature in a row, in elements
  std::vector<Form> forms_;
  std::optional<Projection<T>> projection_;
};

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
