// The process in which sprat is a guest: its threads, its forks and its other libraries.
#pragma once

#include <cstdint>
#include <functional>

namespace sprat {

/// The CPUs on which this thread may run.
std::int64_t cpus_by_affinity() noexcept;

/// Starts a detached thread, which gets no signal but its own faults. Throws if the system refuses.
void start_thread(std::function<void()> body);

/// A word of which each thread has its own, 0 at first. It stands in for `thread_local`, whose
/// first use on a thread ends the process if no memory is left. Setting this may then do nothing.
std::uint32_t thread_word() noexcept;
void set_thread_word(std::uint32_t word) noexcept;

/// Any may be null.
struct ForkHandlers {
  void (*before)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};

/// Whether they will be called around each fork. Windows has none.
bool at_fork(const ForkHandlers& handlers) noexcept;

/// Whether this process is a fork that has not replaced its program, as far as the system tells.
bool is_forked();

/// A function that the program or a library offers to all others, or null.
void* global_function(const char* name) noexcept;

}  // namespace sprat
