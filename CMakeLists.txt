cmake_minimum_required(VERSION 3.25)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(dropcast VERSION ${version} LANGUAGES C CXX ASM)

option(DROPCAST_BUILD_TESTS "Build the Catch2 tests and the C++ example" OFF)
set(DROPCAST_BACKENDS "" CACHE STRING "Compiled backends to install, in place of building one")
set(DROPCAST_SANITIZE "" CACHE STRING "Sanitizers for the host code: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time of a compile, and of clang-tidy, goes into libtorch's headers.
option(CMAKE_UNITY_BUILD "Compile several sources as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 40)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
foreach(language C CXX)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()
# The shim looks for the backend beside itself.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra)
if(DROPCAST_SANITIZE)
  add_compile_options(-fsanitize=${DROPCAST_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  add_link_options(-fsanitize=${DROPCAST_SANITIZE})
endif()
if(SKBUILD)
  set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE
    "sh '${PROJECT_SOURCE_DIR}/dispatcher/cmake/show_progress.sh' '${PROJECT_BINARY_DIR}'")
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(dispatcher/cmake/choose_torch.cmake)
include(dispatcher/cmake/locate_cublas.cmake)

# A call passes through many small functions once each, so small code that is inlined across
# folders is quicker than unrolled code.
if(NOT DROPCAST_SANITIZE)
  add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE LANGUAGES CXX)
endif()
add_subdirectory(policies)
add_subdirectory(kernels)
add_subdirectory(dispatcher)
unset(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)

if(SKBUILD)  # for `dropcast build`
  install(DIRECTORY dispatcher kernels policies rnn support third_party DESTINATION source)
  install(FILES CMakeLists.txt pyproject.toml DESTINATION source)
endif()

if(DROPCAST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples/cpp)
endif()
