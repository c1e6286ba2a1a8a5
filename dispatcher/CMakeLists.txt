# Apart, so that the tests can link them.
add_library(dropcast_hooks STATIC internals/allocator.cpp internals/import_slots.cpp
  internals/patches.cpp)
target_link_libraries(dropcast_hooks PRIVATE dropcast_headers)

# Sources are found by folder; tests/python/test_structure.py holds the folders' order.
file(GLOB backend_sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER backend_sources EXCLUDE REGEX "/(allocator|import_slots|patches).cpp$")
add_library(dropcast_backend MODULE ${backend_sources})
# It needs no run path: the shim loads it only when libtorch is in the process.
target_link_libraries(dropcast_backend PRIVATE dropcast_hooks dropcast_policies dropcast_rnn
  "${torch_lib}/libtorch_cpu.so" "${torch_lib}/libc10.so")
target_compile_definitions(dropcast_backend PRIVATE DROPCAST_VERSION="${PROJECT_VERSION}")
# Its calls into libtorch lie on the path of every operator.
target_compile_options(dropcast_backend PRIVATE -fno-plt)
target_link_options(dropcast_backend PRIVATE "LINKER:-z,nodelete,-z,defs,--exclude-libs,ALL")

set(rebuild_command "pip install --force-reinstall --no-cache-dir .")
if(NOT SKBUILD)
  set(rebuild_command "cmake --fresh -B build && cmake --build build && cmake --install build")
endif()

find_package(Threads REQUIRED)
add_library(dropcast SHARED shim/shim.c)
add_library(dropcast::dropcast ALIAS dropcast)
add_dependencies(dropcast dropcast_backend)
target_compile_definitions(dropcast PRIVATE _GNU_SOURCE
  DROPCAST_TORCH_VERSION="${DROPCAST_TORCH_VERSION}" DROPCAST_TORCH_BUILD="${DROPCAST_TORCH_BUILD}"
  DROPCAST_TORCH_COMMIT="${DROPCAST_TORCH_COMMIT}" DROPCAST_REBUILD_COMMAND="${rebuild_command}")
target_include_directories(dropcast INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(dropcast PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(dropcast PRIVATE "LINKER:-z,nodelete")

get_target_property(torch_includes dropcast::torch INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(torch_libraries dropcast::torch INTERFACE_LINK_LIBRARIES)
configure_file(cmake/dropcastConfig.cmake.in dropcastConfig.cmake @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(dropcastConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
# For the Python package, which must know these without loading anything.
file(CONFIGURE OUTPUT dropcast_build.json CONTENT [[
{
  "version": "@PROJECT_VERSION@",
  "torch": "@DROPCAST_TORCH_BUILD@",
  "torch_commit": "@DROPCAST_TORCH_COMMIT@",
  "cuda_kernels": @dropcast_has_cuda@,
  "rebuild_command": "@rebuild_command@"
}
]] @ONLY)

install(TARGETS dropcast EXPORT dropcastTargets LIBRARY DESTINATION lib)
install(TARGETS dropcast_backend LIBRARY DESTINATION lib)
install(FILES include/dropcast.h DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dropcast_build.json DESTINATION lib)
install(EXPORT dropcastTargets NAMESPACE dropcast:: DESTINATION lib/cmake/dropcast)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dropcastConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/dropcastConfigVersion.cmake DESTINATION lib/cmake/dropcast)
