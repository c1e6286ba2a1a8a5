cmake_minimum_required(VERSION 3.25)
project(dropcast VERSION 0.1.0 LANGUAGES C CXX)

option(DROPCAST_BUILD_TESTS "Build the Catch2 tests and the C++ example" OFF)
set(DROPCAST_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO (if nvcc is found)")
set(DROPCAST_SANITIZE "" CACHE STRING "Sanitizers for the host code: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time of a compile, and of clang-tidy, goes into libtorch's headers.
option(CMAKE_UNITY_BUILD "Compile several sources as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 40)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()
# The shim looks for the backend beside itself.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra>")
if(DROPCAST_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${DROPCAST_SANITIZE};-fno-sanitize-recover=all;-O0;-g1>")
  add_link_options(-fsanitize=${DROPCAST_SANITIZE})
endif()
if(SKBUILD)
  set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE
    "sh '${PROJECT_SOURCE_DIR}/dispatcher/cmake/show_progress.sh' '${PROJECT_BINARY_DIR}'")
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(dispatcher/cmake/locate_torch.cmake)
include(dispatcher/cmake/locate_cuda.cmake)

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

if(DROPCAST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples/cpp)
endif()
