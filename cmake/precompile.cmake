# Half of a small file's compile time goes on the standard headers, so a target reads them once,
# after any that it names. Not under a launcher: ccache does not cache what is built that way.
function(sprat_precompile target)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE ${ARGN} <algorithm> <atomic> <complex> <filesystem>
                              <functional> <memory> <numeric> <optional> <span> <variant> <vector>)
  endif()
endfunction()
