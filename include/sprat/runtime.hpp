// Threads, memory and the instruction set. All of this is process-wide and safe from any thread.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace sprat {

/// The default is `OMP_NUM_THREADS`, or else the number of CPUs that this process may use.
/// A later `omp_set_num_threads` caps it, on that thread. Results do not depend on it.
void set_num_threads(int threads);
int get_num_threads() noexcept;

/// A host program's thread pool, to run sprat's work in place of its own threads or OpenMP's.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Calls `task(i)` once for each `i` in [0, count), in any order and on any threads, and returns
  /// when all have. Tasks do not throw, wait for each other, or call `run` again.
  virtual void run(std::int64_t count, const std::function<void(std::int64_t)>& task) = 0;
};

/// Borrows `executor`, which must outlive the calls made while it is set. Null undoes that.
void set_executor(Executor* executor) noexcept;

/// Returns the freed blocks that sprat keeps for reuse to the system.
void release_memory() noexcept;

struct Config {
  std::string_view version;
  std::string_view isa;  ///< "baseline", "avx2", "avx512" or "neon"
  int threads;
  bool openmp;  ///< Whether the process has an OpenMP runtime, whose threads sprat then uses.
  std::int64_t cached_bytes;  ///< What `release_memory` would return.
  std::int64_t cache_limit_bytes;
};

Config config();

}  // namespace sprat
