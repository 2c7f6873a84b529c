#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "platform/cpu.hpp"
#include "sprat/runtime.hpp"

namespace sprat {

Config config() {
  return {.version = SPRAT_VERSION,
          .isa = name_of(active_isa()),
          .threads = get_num_threads(),
          .openmp = has_openmp(),
          .cached_bytes = cached_bytes(),
          .cache_limit_bytes = cache_limit_bytes()};
}

}  // namespace sprat
