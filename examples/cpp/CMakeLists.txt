# A project of its own. It finds an installed sprat, or builds the checkout in SPRAT_SOURCE_DIR.
cmake_minimum_required(VERSION 3.24)
project(sprat_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(SPRAT_SOURCE_DIR)
  add_subdirectory("${SPRAT_SOURCE_DIR}" sprat)
elseif(NOT TARGET sprat::sprat)
  find_package(sprat 0.1 REQUIRED)
endif()

foreach(program gcn_inference neighbour_max)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE sprat::sprat)
endforeach()
