#include "platform/process.hpp"

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

#include "platform/windows/win32.hpp"

namespace sprat {
namespace {

constinit thread_local std::uint32_t own_word = 0;  // here it is made with the thread

}  // namespace

// The masks are 0 for a process that spans several groups of 64 CPUs.
std::int64_t cpus_by_affinity() noexcept {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) != 0 && own != all)
    return std::popcount(own);
  return std::max(1U, std::thread::hardware_concurrency());
}

void start_thread(std::function<void()> body) { std::thread{std::move(body)}.detach(); }

std::uint32_t thread_word() noexcept { return own_word; }

void set_thread_word(std::uint32_t word) noexcept { own_word = word; }

bool at_fork(const ForkHandlers& /*handlers*/) noexcept { return false; }

bool is_forked() { return false; }

// Each library has names of its own.
void* global_function(const char* /*name*/) noexcept { return nullptr; }

}  // namespace sprat
