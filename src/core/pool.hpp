// sprat's own threads, for a process that has no OpenMP team to share, or one that is always late.
#pragma once

#include "core/parallel.hpp"

namespace sprat {

/// Calls `work(0)`, and `work(i)` for each other `i` below `threads` whose thread is free to start
/// before that returns. So `work(0)` must be able to do all the work. While one thread's call has
/// the pool, another's runs alone.
void run_on_pool(int threads, TaskRef work) noexcept;

/// Ends the threads, unless they are at work. The next call starts new ones.
void dismiss_pool() noexcept;

}  // namespace sprat
