find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(sprat_tests ${sources})
target_include_directories(sprat_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(sprat_tests PRIVATE sprat::sprat GTest::gtest_main Threads::Threads)
# The tests only drive the library, so they are built for a quick compile.
target_compile_options(sprat_tests PRIVATE -O0)
sprat_precompile(sprat_tests <gtest/gtest.h> <random> <sprat/sprat.hpp>)
sprat_join_by_folder(sprat_tests "environment")
sprat_warnings(sprat_tests)

set(isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_CXX_FLAGS_DEBUG MATCHES ONE_TARGET)
  list(APPEND isas avx2 avx512)
endif()
set(leaks "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp")
foreach(isa ${isas})
  foreach(shard 0 1)
    add_test(NAME cpp_up_to_${isa}_${shard} COMMAND sprat_tests --gtest_brief=1)
    # The shards run side by side, so a thread that waits must sleep and not spin.
    set_tests_properties(cpp_up_to_${isa}_${shard} PROPERTIES TIMEOUT 600
      SKIP_REGULAR_EXPRESSION "this CPU has no ${isa}" ENVIRONMENT
      "SPRAT_ISA=${isa};GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard};OMP_WAIT_POLICY=passive;${leaks}")
  endforeach()
endforeach()

add_subdirectory("${PROJECT_SOURCE_DIR}/examples/cpp" examples)
sprat_warnings(gcn_inference)
sprat_warnings(neighbour_max)
set(model "${PROJECT_SOURCE_DIR}/examples/cpp/model")
add_test(NAME cpp_neighbour_max COMMAND neighbour_max graph.mtx WORKING_DIRECTORY "${model}")
add_test(NAME cpp_gcn_inference WORKING_DIRECTORY "${model}" COMMAND gcn_inference graph.mtx
         features.mtx weights1.mtx bias1.mtx weights2.mtx bias2.mtx)
set_tests_properties(cpp_neighbour_max PROPERTIES PASS_REGULAR_EXPRESSION "= 128\n")
set_tests_properties(cpp_gcn_inference PROPERTIES PASS_REGULAR_EXPRESSION "^1\n1\n1\n0\n0\n0\n$")
