file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/src/platform/posix/")
else()
  list(FILTER sources EXCLUDE REGEX "/src/platform/windows/")
endif()
add_library(sprat STATIC ${sources})
add_library(sprat::sprat ALIAS sprat)

target_compile_features(sprat PUBLIC cxx_std_20)
target_include_directories(sprat PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE .)
target_include_directories(sprat SYSTEM PRIVATE ${highway_includes} ${fast_float_includes})
target_link_libraries(sprat PRIVATE Iconv::Iconv Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})
set_target_properties(sprat PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(core/config.cpp PROPERTIES
                            COMPILE_DEFINITIONS SPRAT_VERSION="${PROJECT_VERSION}")
# Kernels say where they fuse a multiply and an add. Left to the compiler, that would vary between
# a loop's body and its tail, and so with where the threads' shares are cut.
target_compile_options(sprat PRIVATE -ffp-contract=off)
# Nothing reads errno or a floating-point flag, and keeping them set would stop sqrt, the rounding
# functions and conditional arithmetic from being vectorised.
set_source_files_properties(kernels/map/unary.cpp kernels/map/binary.cpp
                            kernels/spmm/vjp_tiles.cpp PROPERTIES
                            COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math"
                            SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(sprat PRIVATE $<$<BOOL:${WIN32}>:_CRT_SECURE_NO_WARNINGS>)
sprat_precompile(sprat)
# Highway includes a kernel's file again for each instruction set.
sprat_join_by_folder(sprat "^src/kernels/|config")
sprat_warnings(sprat)
