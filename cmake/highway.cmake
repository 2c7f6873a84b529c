# Sets `highway_includes`. Only Highway's headers are used, so nothing links its library.
find_package(hwy 1.0.3 CONFIG QUIET)
if(hwy_FOUND)
  get_target_property(highway_includes hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
else()
  message(STATUS "Highway 1.0.3 or later is not installed; fetching 1.4.0")
  set(highway_url https://github.com/google/highway.git)
  find_package(Git QUIET)
  execute_process(COMMAND "${GIT_EXECUTABLE}" ls-remote ${highway_url} 1.4.0
                  RESULT_VARIABLE unreachable OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
  if(NOT unreachable EQUAL 0 AND NOT FETCHCONTENT_SOURCE_DIR_HIGHWAY)
    message(FATAL_ERROR "sprat needs Google Highway, which is not installed and cannot be fetched.\n"
                        "  apt install libhwy-dev\n"
                        "  conda install -c conda-forge libhwy\n"
                        "  brew install highway")
  endif()
  include(FetchContent)
  FetchContent_Declare(highway
    GIT_REPOSITORY ${highway_url}
    GIT_TAG 2607d3b5b0113992fe84d3848859eae13b3b52c1 # 1.4.0
    SOURCE_SUBDIR headers-only) # a folder that does not exist, so that nothing of it is built
  FetchContent_MakeAvailable(highway)
  set(highway_includes "${highway_SOURCE_DIR}")
endif()
