// The process's own OpenMP runtime, such as PyTorch's. sprat links none, since a second runtime
// would have its own threads, and the idle ones of each would spin on the other's cores.
#pragma once

namespace sprat {

/// GCC's, LLVM's and Intel's runtimes all have these, but for those on Windows.
struct OpenMp {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  int (*thread_number)();
  /// What `omp_set_num_threads` last set on this thread, as threadpoolctl and PyTorch do.
  int (*most_threads)();
  /// Still the whole set after `OMP_PROC_BIND` has pinned this thread.
  int (*cpus)();
  int (*pause)(int kind);
};

/// Null while there is none. It may be loaded at any time, so this looks again, in a microsecond.
const OpenMp* find_openmp() noexcept;

/// The last result of `find_openmp`, which is first called when sprat is loaded.
const OpenMp* known_openmp() noexcept;

}  // namespace sprat
