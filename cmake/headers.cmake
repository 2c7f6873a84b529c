# Two libraries are used by their headers alone. One that is not installed is fetched.

# Sets `<name>_SOURCE_DIR`. `packages` are its names in apt, conda-forge and Homebrew.
function(sprat_fetch name url tag packages)
  message(STATUS "${name} is not installed; fetching it")
  string(TOUPPER "FETCHCONTENT_SOURCE_DIR_${name}" local_copy)
  find_package(Git QUIET)
  execute_process(COMMAND "${GIT_EXECUTABLE}" ls-remote ${url} HEAD
                  RESULT_VARIABLE unreachable OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
  if(NOT unreachable EQUAL 0 AND NOT ${local_copy})
    list(POP_FRONT packages apt conda brew)
    message(FATAL_ERROR "sprat needs ${name}, which is not installed and cannot be fetched.\n"
                        "  apt install ${apt}\n"
                        "  conda install -c conda-forge ${conda}\n"
                        "  brew install ${brew}")
  endif()
  include(FetchContent)
  FetchContent_Declare(${name} GIT_REPOSITORY ${url} GIT_TAG ${tag}
    SOURCE_SUBDIR headers-only) # a folder that does not exist, so that nothing of it is built
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

find_package(hwy 1.0.3 CONFIG QUIET)
if(hwy_FOUND)
  get_target_property(highway_includes hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
else()
  sprat_fetch(highway https://github.com/google/highway.git
              2607d3b5b0113992fe84d3848859eae13b3b52c1 "libhwy-dev;libhwy;highway") # 1.4.0
  set(highway_includes "${highway_SOURCE_DIR}")
endif()

find_path(fast_float_includes fast_float/fast_float.h)
if(NOT fast_float_includes)
  sprat_fetch(fast_float https://github.com/fastfloat/fast_float.git v8.0.2
              "libfast-float-dev;fast_float;fast_float")
  set(fast_float_includes "${fast_float_SOURCE_DIR}/include")
endif()
