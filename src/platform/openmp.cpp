#include "platform/openmp.hpp"

#include <atomic>

#include "platform/process.hpp"

namespace sprat {
namespace {

enum class Search : unsigned char { open, ending, found, given_up };

constinit OpenMp runtime{};
constinit std::atomic<Search> search = Search::open;

template <class Function>
bool look_up(Function*& function, const char* name) noexcept {
  function = reinterpret_cast<Function*>(global_function(name));
  return function != nullptr;
}

// GCC's runtime leaves a forked child waiting for the parent's threads. A pause ends them first, so
// that both processes start new ones. It is a soft one, since a hard one would make LLVM's and
// Intel's runtimes forget the program's thread count.
void pause_for_fork() {
  constexpr int kSoft = 1;
  if (const OpenMp* openmp = find_openmp()) openmp->pause(kSoft);
}

// Nothing made that pause for a child that loads sprat itself, so what it inherited is unsafe.
[[maybe_unused]] const bool kWatchesForks = [] {
  if (find_openmp() != nullptr && is_forked()) search = Search::given_up;
  return at_fork({.before = pause_for_fork});
}();

}  // namespace

const OpenMp* find_openmp() noexcept {
  Search state = search;
  if (OpenMp all{}; state == Search::open && look_up(all.parallel, "GOMP_parallel") &&
                    look_up(all.thread_number, "omp_get_thread_num") &&
                    look_up(all.most_threads, "omp_get_max_threads") &&
                    look_up(all.cpus, "omp_get_num_procs") &&
                    look_up(all.pause, "omp_pause_resource_all") &&
                    search.compare_exchange_strong(state, Search::ending)) {
    runtime = all;
    search = Search::found;
  }
  return known_openmp();
}

const OpenMp* known_openmp() noexcept { return search == Search::found ? &runtime : nullptr; }

}  // namespace sprat
