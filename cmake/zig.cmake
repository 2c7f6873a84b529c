# A toolchain file: Zig's Clang and libc++, which build for macOS or Windows on any host.
# `make check-macos` and `make check-windows` install it, with the target's libraries.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG_TARGET)
file(GLOB zig "${CMAKE_CURRENT_LIST_DIR}/../.venv/lib/*/site-packages/ziglang/zig")

# CMake takes a command with arguments for a compiler, but not for these.
foreach(tool ar ranlib)
  string(TOUPPER "CMAKE_${tool}" variable)
  set(${variable} "${CMAKE_BINARY_DIR}/zig-${tool}")
  file(WRITE "${${variable}}" "#!/bin/sh\nexec '${zig}' ${tool} \"$@\"\n")
  file(CHMOD "${${variable}}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
set(CMAKE_INSTALL_NAME_TOOL true) # nothing is installed, but CMake asks for one
set(CMAKE_C_COMPILER "${zig}" cc -target ${ZIG_TARGET})
set(CMAKE_CXX_COMPILER "${zig}" c++ -target ${ZIG_TARGET})
set(CMAKE_CXX_LINKER_DEPFILE_SUPPORTED OFF)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON) # or Zig's iconv.h would hide the library's own

# Zig names every feature that the baseline lacks. This one would then be missing from AVX-512 too.
if(ZIG_TARGET MATCHES "^x86_64")
  set(CMAKE_CXX_FLAGS_INIT -mcpu=baseline+evex512)
endif()
string(APPEND CMAKE_CXX_FLAGS_INIT " -g0")
# Zig builds unoptimised code, such as the tests, with UBSan.
set(CMAKE_EXE_LINKER_FLAGS_INIT -fsanitize=undefined)

foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
