# Half of a small file's compile time goes on the standard headers, so a target reads them once,
# after any that it names. Not under a launcher: ccache does not cache what is built that way.
function(sprat_precompile target)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE ${ARGN} <algorithm> <atomic> <complex> <filesystem>
                              <functional> <memory> <numeric> <optional> <span> <variant> <vector>)
  endif()
endfunction()

# Most of the rest goes on templates that each file instantiates again, so those of a folder are
# compiled as one. Files that match `apart` are not.
function(sprat_join_by_folder target apart)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SPRAT_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${source}")
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    if(NOT path MATCHES "${apart}")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
