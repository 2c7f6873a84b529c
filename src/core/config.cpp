#include "core/memory.hpp"
#include "platform/cpu.hpp"
#include "platform/openmp.hpp"
#include "sprat/runtime.hpp"

namespace sprat {

Config config() {
  const bool has_openmp = find_openmp() != nullptr;
  return {.version = SPRAT_VERSION,
          .isa = name_of(active_isa()),
          .threads = get_num_threads(),
          .openmp = has_openmp,
          .cached_bytes = cached_bytes(),
          .cache_limit_bytes = cache_limit_bytes()};
}

}  // namespace sprat
