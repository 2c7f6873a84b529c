#include "platform/process.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <algorithm>
#include <atomic>
#include <bit>
#include <csignal>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

namespace sprat {
namespace {

class BlockedSignals {
 public:
  BlockedSignals() noexcept {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

std::optional<pthread_key_t> word_key() noexcept {
  static const auto kKey = [] {
    pthread_key_t key{};
    return pthread_key_create(&key, nullptr) == 0 ? std::optional{key} : std::nullopt;
  }();
  return kKey;
}

}  // namespace

std::int64_t cpus_by_affinity() noexcept {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

void start_thread(std::function<void()> body) {
  const BlockedSignals inherited;
  std::thread{std::move(body)}.detach();
}

std::uint32_t thread_word() noexcept {
  const auto key = word_key();
  return key ? static_cast<std::uint32_t>(std::bit_cast<std::uintptr_t>(pthread_getspecific(*key)))
             : 0;
}

void set_thread_word(std::uint32_t word) noexcept {
  if (const auto key = word_key())
    pthread_setspecific(*key, std::bit_cast<void*>(std::uintptr_t{word}));
}

bool at_fork(const ForkHandlers& handlers) noexcept {
  return pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child) == 0;
}

// "pid (name) state parent group session terminal foreground flags ...", in Linux.
bool is_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::string line;
  std::getline(std::ifstream{"/proc/self/stat"}, line);
  std::istringstream fields{line.substr(line.rfind(')') + 1)};
  for (int skipped = 0; skipped < 6; ++skipped) fields >> line;
  unsigned flags = 0;
  return fields >> flags && (flags & kForkedWithoutExec) != 0;
}

void* global_function(const char* name) noexcept {
#ifdef __APPLE__
  // A search that fails goes through hundreds of libraries, so it waits until there is another.
  static constinit std::atomic<std::uint32_t> searched_in_vain = 0;
  const std::uint32_t libraries = _dyld_image_count();
  if (libraries == searched_in_vain) return nullptr;
  void* const function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) searched_in_vain = libraries;
  return function;
#else
  return dlsym(RTLD_DEFAULT, name);
#endif
}

}  // namespace sprat
