# Each fuzzer starts from its seeds, if it has any, and keeps what it learns in the build folder.
set(SPRAT_FUZZ_SECONDS 60 CACHE STRING "How long each fuzzer runs")

foreach(name edge_program files structure)
  add_executable(fuzz_${name} ${name}.cpp)
  target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(fuzz_${name} PRIVATE sprat::sprat)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  sprat_warnings(fuzz_${name})
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/corpus_${name}")
  file(GLOB seeds "${name}_seeds")
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} corpus_${name} ${seeds}
           -max_total_time=${SPRAT_FUZZ_SECONDS} -max_len=600 -timeout=20 -verbosity=0 -print_funcs=0
           -print_final_stats=1)
endforeach()
