# Sources are found by folder, and tests/project/test_structure.py holds the folders' order.
file(GLOB_RECURSE backend_sources CONFIGURE_DEPENDS *.cpp *.S ../rnn/*.cpp)
list(FILTER backend_sources EXCLUDE REGEX "/dispatcher/report/output/")

# The rest registers nothing when it is loaded, so the tests can link it too.
set(own_sources "/dispatcher/(api/|intercept/|torch/older_libstdcxx)")
set(core_sources ${backend_sources})
list(FILTER core_sources EXCLUDE REGEX ${own_sources})
list(FILTER backend_sources INCLUDE REGEX ${own_sources})
add_library(dropcast_core STATIC EXCLUDE_FROM_ALL ${core_sources})
target_link_libraries(dropcast_core PUBLIC dropcast_policies dropcast_kernels)

add_library(dropcast_backend MODULE EXCLUDE_FROM_ALL ${backend_sources})
# api/backend_file.h has the reason for the name.
set_target_properties(dropcast_backend PROPERTIES
  OUTPUT_NAME "dropcast_backend-${PROJECT_VERSION}-torch-${backend_torch}")

# Each group of folders is compiled as one unit, so a change recompiles only its own.
set_target_properties(dropcast_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(group "report|autocast|call|replay" "layers|rnn" "precision|weights|tensors" "lazy|lazy/ops|lazy/planner"
              "launch|plan|state|torch")
  set(members ${core_sources})
  list(FILTER members INCLUDE REGEX "/(${group})/[^/]*cpp$")
  string(REGEX MATCH "[a-z]+" name "${group}")
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${name})
endforeach()

# It needs no run path: the shim loads it only when libtorch is in the process.
target_link_libraries(dropcast_backend PRIVATE dropcast_core
  "${torch_lib}/libtorch_cpu.so" "${torch_lib}/libc10.so")
target_compile_definitions(dropcast_core PUBLIC DROPCAST_VERSION="${PROJECT_VERSION}")
# Its calls into libtorch lie on the path of every operator.
target_compile_options(dropcast_core PUBLIC -fno-plt)
target_link_options(dropcast_backend PRIVATE "LINKER:-z,nodelete,-z,defs,--exclude-libs,ALL")

set(build_command "dropcast build")
if(NOT SKBUILD)
  set(build_command "cmake --fresh -B build && cmake --build build && cmake --install build")
endif()

find_package(Threads REQUIRED)
add_library(dropcast SHARED api/shim.c api/backend_file.c)
add_library(dropcast::dropcast ALIAS dropcast)
add_subdirectory(report/output)
target_compile_definitions(dropcast PRIVATE _GNU_SOURCE
  DROPCAST_VERSION="${PROJECT_VERSION}" DROPCAST_BUILD_COMMAND="${build_command}")
target_include_directories(dropcast INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api> $<INSTALL_INTERFACE:include>)
target_link_libraries(dropcast PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(dropcast PRIVATE "LINKER:-z,nodelete")

if(DROPCAST_BACKENDS)
  install(FILES ${DROPCAST_BACKENDS} DESTINATION lib)
else()
  set(sole_torch "${torch_root}")
  add_dependencies(dropcast dropcast_backend)
  install(TARGETS dropcast_backend LIBRARY DESTINATION lib COMPONENT backend)
endif()

configure_file(cmake/dropcastConfig.cmake.in dropcastConfig.cmake @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(dropcastConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
# For the Python package, which must know it without loading anything.
file(CONFIGURE OUTPUT dropcast_version CONTENT "${PROJECT_VERSION}")

install(TARGETS dropcast EXPORT dropcastTargets LIBRARY DESTINATION lib)
install(FILES api/dropcast.h DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dropcast_version DESTINATION lib)
install(EXPORT dropcastTargets NAMESPACE dropcast:: DESTINATION lib/cmake/dropcast)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dropcastConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/dropcastConfigVersion.cmake
              cmake/locate_torch.cmake cmake/locate_torch.py DESTINATION lib/cmake/dropcast)
