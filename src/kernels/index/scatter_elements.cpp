// Method. Each position in the other dimensions is a *lane*: a 1-d scatter of its own, from entries
// into slots. Neighbouring lanes form a panel, and threads take whole panels. A panel's totals are
// kept wide and compact, and then joined to `out`, rounding once. Where lanes are too few to share
// out, the entries are cut into chunks, by the shapes alone; each has totals of its own, and they
// are folded in order. Where slots far outnumber entries and totals are needed, the named
// slots are gathered first, and put back after. slot_buckets.hpp cuts chunks further.
//
// Workspace: the totals of one panel for each thread or chunk, and any gathered slots. Both
// follow the size of the index, however large the result.
#include "kernels/index/scatter_elements.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/index/named_slots.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/scatter_plan.hpp"
#include "kernels/index/slot_buckets.hpp"
#include "kernels/spmm/policies-inl.hpp"
#include "platform/compiler.hpp"

// For the baseline alone, whose attributes the policies carry.
HWY_BEFORE_NAMESPACE();
namespace sprat::kernels {
namespace {

using HWY_NAMESPACE::Extreme;
using HWY_NAMESPACE::Product;
using HWY_NAMESPACE::Sum;

struct Mean : Sum {};

// It moves bits, so it needs no arithmetic and no wide type.
struct Assign {
  template <class Number>
  static constexpr Number identity() {
    return Number{};
  }
  template <class L, class V>
  static V combine(V /*earlier*/, V later) {
    return later;
  }
};

template <class T, class Policy>
class Scatterer {
  static constexpr bool kAssigns = std::is_same_v<Policy, Assign>;
  static constexpr bool kMean = std::is_same_v<Policy, Mean>;
  using L = ScalarLanes<T>;
  using Number = std::conditional_t<kAssigns, T, Wide<T>>;
  // A slot's entries: how many for a mean, and otherwise only whether there are any.
  using Tally = std::conditional_t<kMean, std::int64_t, bool>;

 public:
  Scatterer(const ScatterElements& job, const SlotBuckets* buckets)
      : job_(job),
        buckets_(buckets),
        plan_(job),
        src_(static_cast<const T*>(job.src.data())),
        out_(static_cast<T*>(job.out.mutable_data())),
        direct_(std::is_same_v<T, Number> && !kMean && plan_.chunks == 1 &&
                (kAssigns || (job.include_initial && !plan_.totals_pay))),
        tallied_(kAssigns || kMean || !job.include_initial),
        pitch_(direct_ ? 0 : round_up(plan_.slots * plan_.panel_lanes, kCacheLine)) {}

  bool wastes_totals() const { return plan_.few_entries && !direct_; }

  bool run() const {
    const std::int64_t lanes = plan_.loop.size();
    const std::int64_t panels = ceil_div(lanes, plan_.panel_lanes);
    const std::int64_t work = lanes * (plan_.entries + (plan_.few_entries ? 0 : plan_.slots));
    const std::int64_t most =
        plan_.chunks > 1 ? 1 : std::min(panels, task_count(work, kLightGrain));
    const std::int64_t workers = worker_count(most);
    // Neighbouring panels share a cache line of `out`, so they must not be summed there at once.
    const std::int64_t tasks = direct_ ? workers : most;
    const Scratch<Number> totals{workers * plan_.chunks * pitch_};
    const Scratch<Tally> tallies{tallied_ ? workers * plan_.chunks * pitch_ : 0};
    copy_elements(job_.initial, job_.out);

    parallel_workers(workers, tasks, [&](std::int64_t worker, std::int64_t task) {
      const Range share = share_of(panels, tasks, task);
      scatter_lanes(
          {share.begin * plan_.panel_lanes, std::min(share.end * plan_.panel_lanes, lanes)},
          {totals.data() + worker * pitch_, tallied_ ? tallies.data() + worker * pitch_ : nullptr});
    });
    return !plan_.met_bad_index;
  }

 private:
  struct Workspace {
    Number* totals;
    Tally* tallies;  // optional
  };

  // Adding -0 changes no number, not even -0.
  static constexpr Number kIdentity = [] {
    if constexpr (std::is_base_of_v<Sum, Policy>) return -Number{};
    return Policy::template identity<Number>();
  }();

  static Number combine(Number a, Number b) { return Policy::template combine<L>(a, b); }

  static void add_to(Tally& tally, Tally more) {
    if constexpr (kMean) {
      tally += more;
    } else {
      tally |= more;
    }
  }

  void scatter_lanes(Range lanes, Workspace space) const {
    plan_.loop.for_each_run(lanes, [&](const auto& offsets, std::int64_t count) {
      for (std::int64_t lane = 0; lane < count; lane += plan_.panel_lanes) {
        const Panel panel{std::min(plan_.panel_lanes, count - lane),
                          offsets[0] + lane * plan_.out.lane, offsets[1] + lane * plan_.index.lane,
                          offsets[2] + lane * plan_.src.lane};
        scatter_panel(panel, space);
      }
    });
  }

  // Calls `body(chunk, entries, totals)` for each chunk, or each bucket of one, on any threads.
  template <class Body>
  void for_each_part(const Body& body) const {
    const std::int64_t each = buckets_ != nullptr ? buckets_->count : 1;
    parallel_for(plan_.chunks * each, [&](std::int64_t part) {
      if (buckets_ == nullptr) {
        body(part, share_of(plan_.entries, plan_.chunks, part), Range{0, pitch_});
        return;
      }
      const std::int64_t* bounds = buckets_->bounds.data() + part;
      const std::int64_t first = part % each * buckets_->span;
      body(part / each, Range{bounds[0], bounds[1]},
           Range{first, std::min(first + buckets_->span, plan_.slots)});
    });
  }

  void scatter_panel(const Panel& panel, Workspace space) const {
    if constexpr (std::is_same_v<T, Number>) {
      if (direct_) {
        for_each_part([&](std::int64_t, Range entries, Range) {
          accumulate(panel, entries, out_ + panel.out, plan_.out);
        });
        return;
      }
    }
    for_each_part([&](std::int64_t chunk, Range entries, Range totals) {
      const Workspace own{space.totals + chunk * pitch_,
                          tallied_ ? space.tallies + chunk * pitch_ : nullptr};
      clear(own, totals);
      accumulate(panel, entries, own.totals, plan_.totals);
      if (!tallied_) return;
      plan_.walk(panel, entries, own.tallies, plan_.totals,
                 [](Tally& tally, std::int64_t) { add_to(tally, true); });
    });
    parallel_ranges(plan_.slots, kLightGrain / (plan_.chunks * panel.lanes), [&](Range slots) {
      constexpr std::int64_t kBlock = 256;  // so that all the lanes of a slot meet in the L1 cache
      for (std::int64_t first = slots.begin; first < slots.end; first += kBlock) {
        const Range block{first, std::min(first + kBlock, slots.end)};
        fold(panel, block, space);
        for (std::int64_t lane = 0; lane < panel.lanes; ++lane) finish(panel, block, lane, space);
      }
    });
  }

  std::int64_t offset(std::int64_t slot, std::int64_t lane) const {
    return slot * plan_.totals.along + lane * plan_.totals.lane;
  }

  void clear(Workspace space, Range totals) const {
    std::fill_n(space.totals + totals.begin, totals.size(), kIdentity);
    if (tallied_) std::fill_n(space.tallies + totals.begin, totals.size(), Tally{});
  }

  SPRAT_NOINLINE void accumulate(const Panel& panel, Range entries, Number* totals,
                                 Steps steps) const {
    plan_.walk(panel, entries, totals, steps, [src = src_](Number& total, std::int64_t from) {
      total = combine(total, convert<Number>(src[from]));
    });
  }

  // Folds the later chunks into the first.
  void fold(const Panel& panel, Range slots, Workspace space) const {
    const std::int64_t stretches = plan_.lanes_inner ? 1 : panel.lanes;
    for (std::int64_t later = pitch_; later < plan_.chunks * pitch_; later += pitch_) {
      for (std::int64_t lane = 0; lane < stretches; ++lane) {
        const Range range{offset(slots.begin, lane), offset(slots.end, lane)};
        for (std::int64_t i = range.begin; i < range.end; ++i) {
          const Number both = combine(space.totals[i], space.totals[later + i]);
          space.totals[i] = kAssigns && !space.tallies[later + i] ? space.totals[i] : both;
        }
        if (!tallied_) continue;
        for (std::int64_t i = range.begin; i < range.end; ++i) {
          add_to(space.tallies[i], space.tallies[later + i]);
        }
      }
    }
  }

  void finish(const Panel& panel, Range slots, std::int64_t lane, Workspace space) const {
    const bool joins = job_.include_initial && !kAssigns;
    T* out = out_ + panel.out + lane * plan_.out.lane;
    const std::int64_t out_step = plan_.out.along;
    for (std::int64_t slot = slots.begin; slot < slots.end; ++slot) {
      const std::int64_t at = offset(slot, lane);
      if (space.tallies != nullptr && !space.tallies[at]) continue;
      Number total = space.totals[at];
      if (joins) total = combine(total, convert<Number>(out[slot * out_step]));
      if constexpr (kMean) total = L::divide(total, space.tallies[at] + (joins ? 1 : 0));
      out[slot * out_step] = convert<T>(total);
    }
  }

  const ScatterElements& job_;
  const SlotBuckets* buckets_;  // optional
  ScatterPlan plan_;
  const T* src_;
  T* out_;
  bool direct_;  // into `out` itself, with no totals
  bool tallied_;
  std::int64_t pitch_;  // from one panel's totals to the next
};

// Calls `body` with the `Scatterer` for this dtype and reduction.
template <class Body>
bool visit_scatterer(const ScatterElements& job, const SlotBuckets* buckets, const Body& body) {
  return visit_dtype(job.out.dtype(), [&]<class T>(std::type_identity<T>) {
    const auto with = [&]<class Policy>(Policy) {
      return body(Scatterer<T, Policy>{job, buckets});
    };
    if (!job.reduce) return with(Assign{});
    if constexpr (!ComplexElement<T>) {
      if (job.reduce == Reduce::max) return with(Extreme<true, false>{});
      if (job.reduce == Reduce::min) return with(Extreme<false, false>{});
    }
    if (job.reduce == Reduce::prod) return with(Product{});
    return job.reduce == Reduce::mean ? with(Mean{}) : with(Sum{});
  });
}

bool scatter(const ScatterElements& job, const SlotBuckets* buckets = nullptr) {
  return visit_scatterer(job, buckets, [](const auto& scatterer) { return scatterer.run(); });
}

bool scatter_into_named_slots(const ScatterElements& job) {
  if (!summarize(job.index.values).within(job.out.size(job.dim))) return false;
  const NamedSlots named{job.index, job.dim};
  const Array part = named.read(job.initial, job.out.dtype(), job.index.shape[job.dim]);
  const StridedIndex index = named.index();
  scatter({job.reduce, job.include_initial, job.dim, index, job.src, part, part});
  named.write(part, job.initial, job.out);
  return true;
}

}  // namespace
}  // namespace sprat::kernels
HWY_AFTER_NAMESPACE();

namespace sprat::kernels {

bool scatter_elements(const ScatterElements& job) {
  if (volume(job.index.shape) == 0) {
    copy_elements(job.initial, job.out);
    return true;
  }
  if (job.out.numel() == 0) return false;
  if (const auto buckets = deal_by_slot(job)) {
    const auto index = StridedIndex::along(buckets->index, job.index.shape, job.dim);
    return scatter(
        {job.reduce, job.include_initial, job.dim, index, buckets->src, job.initial, job.out},
        &*buckets);
  }
  return visit_scatterer(job, nullptr, [&](const auto& scatterer) {
    return scatterer.wastes_totals() ? scatter_into_named_slots(job) : scatterer.run();
  });
}

}  // namespace sprat::kernels
