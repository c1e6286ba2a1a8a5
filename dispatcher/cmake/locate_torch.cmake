# Finds a libtorch, for dropcast's build and for programs that use dropcast.
# find_package(Torch) is no help: with a CUDA wheel it fails unless the CUDA toolkit is installed.

# Takes DROPCAST_TORCH_ROOT, or else the first argument that holds a libtorch, or else the torch of
# the user's Python. Sets torch_root, torch_include and torch_lib, and defines dropcast::torch.
function(dropcast_locate_torch)
  set(root "${DROPCAST_TORCH_ROOT}")
  foreach(prefix IN LISTS ARGN)
    # torch.utils.cmake_prefix_path is share/cmake inside the package.
    foreach(candidate "${prefix}" "${prefix}/../..")
      if(NOT root AND EXISTS "${candidate}/lib/libtorch_cpu.so")
        get_filename_component(root "${candidate}" ABSOLUTE)
      endif()
    endforeach()
  endforeach()
  if(NOT root)
    find_package(Python COMPONENTS Interpreter QUIET)
  endif()
  if(NOT root AND Python_FOUND)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/locate_torch.py"
      OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()

  # conda keeps the headers and libraries in the environment, four folders above the package.
  set(places PATHS "${root}" "${root}/../../../.." NO_DEFAULT_PATH NO_CACHE)
  find_path(dropcast_torch_include ATen/core/Tensor.h PATH_SUFFIXES include ${places})
  find_path(dropcast_torch_lib libtorch_cpu.so PATH_SUFFIXES lib ${places})
  if(NOT root OR NOT dropcast_torch_include OR NOT dropcast_torch_lib)
    return()
  endif()
  set(torch_root "${root}" PARENT_SCOPE)
  set(torch_include "${dropcast_torch_include}" PARENT_SCOPE)
  set(torch_lib "${dropcast_torch_lib}" PARENT_SCOPE)

  # Every supported release uses the C++11 ABI, which is the compiler's default.
  add_library(dropcast::torch INTERFACE IMPORTED)
  target_compile_features(dropcast::torch INTERFACE cxx_std_20)
  target_include_directories(dropcast::torch INTERFACE
    "${dropcast_torch_include}" "${dropcast_torch_include}/torch/csrc/api/include")
  # Nothing refers to libtorch.so by symbol, but it brings in the CUDA kernels.
  target_link_libraries(dropcast::torch INTERFACE
    "-Wl,--push-state,--no-as-needed" "${dropcast_torch_lib}/libtorch.so" "-Wl,--pop-state"
    "${dropcast_torch_lib}/libtorch_cpu.so" "${dropcast_torch_lib}/libc10.so")
endfunction()
