#include "bindings.hpp"
#include "core/cpu.hpp"

namespace sprat::python {

void bind_runtime(nb::module_& m) {
  m.def("set_num_threads", set_num_threads, "threads"_a);
  m.def("get_num_threads", get_num_threads);
  m.def("release_memory", release_memory, WithoutGil{});
  m.def("cap_isa", [](std::string_view name) { cap_isa(parse_isa(name)); }, "name"_a);
  m.def("config", [] {
    const Config now = config();
    nb::dict result;
    result["version"] = now.version;
    result["isa"] = now.isa;
    result["threads"] = now.threads;
    result["openmp"] = now.openmp;
    result["cached_bytes"] = now.cached_bytes;
    result["cache_limit_bytes"] = now.cache_limit_bytes;
    return result;
  });
}

}  // namespace sprat::python
