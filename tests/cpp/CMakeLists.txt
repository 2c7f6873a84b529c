find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(sprat_tests ${sources})
target_include_directories(sprat_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(sprat_tests PRIVATE sprat::sprat GTest::gtest_main)
# The tests only drive the library, so they are built for a quick compile.
target_compile_options(sprat_tests PRIVATE -O0)
sprat_warnings(sprat_tests)

foreach(isa baseline avx2 avx512)
  add_test(NAME cpp_up_to_${isa} COMMAND sprat_tests --gtest_brief=1)
  set_tests_properties(cpp_up_to_${isa} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "SPRAT_ISA=${isa};LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp")
endforeach()

add_executable(neighbour_max "${PROJECT_SOURCE_DIR}/examples/neighbour_max.cpp")
target_link_libraries(neighbour_max PRIVATE sprat::sprat)
sprat_warnings(neighbour_max)
add_test(NAME cpp_example COMMAND neighbour_max "${CMAKE_CURRENT_SOURCE_DIR}/io/path.mtx")
set_tests_properties(cpp_example PROPERTIES PASS_REGULAR_EXPRESSION "= 64\n")
