// Memory that comes straight from the system. This header, `files.hpp` and `process.hpp` each have
// one source in `posix` and one in `windows`.
#pragma once

#include <cstdint>

namespace sprat {

inline constexpr std::int64_t kHugePage = std::int64_t{2} << 20;

/// Fresh memory, in huge pages if the system has them. Null if it refuses.
void* map_pages(std::int64_t bytes) noexcept;
/// The whole of what one `map_pages` gave.
void unmap_pages(void* data, std::int64_t bytes) noexcept;

/// Asks for huge pages for the part of some fresh memory that whole ones cover.
void advise_huge_pages(void* data, std::int64_t bytes) noexcept;

/// The machine's memory, or a cgroup's limit if that is less.
std::int64_t resident_limit_bytes();
/// What the system can hold on disk beside that.
std::int64_t swap_bytes() noexcept;

}  // namespace sprat
