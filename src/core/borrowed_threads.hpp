#pragma once

namespace sprat {

/// This thread's calls use that many threads, in place of the process's setting, until it is given
/// 0. Returns what it was given last. The PyTorch layer runs on PyTorch's count in this way.
int borrow_threads(int threads) noexcept;

}  // namespace sprat
