// The ways in which other libraries set sprat's thread count.
#pragma once

namespace sprat {

/// The process's setting, before OpenMP's limit caps it. threadpoolctl saves and restores it.
int own_thread_count() noexcept;
void set_own_thread_count(int threads) noexcept;

/// This thread's calls use that many threads, in place of the process's setting, until it is given
/// 0. Returns what it was given last. The PyTorch layer runs on PyTorch's count in this way.
int borrow_threads(int threads) noexcept;

}  // namespace sprat
