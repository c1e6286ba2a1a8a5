# Finds the user's libtorch and defines the targets dropcast::torch and dropcast_headers.
# find_package(Torch) is no help: with a CUDA wheel it fails unless the CUDA toolkit is installed.

set(DROPCAST_TORCH_ROOT "" CACHE PATH "A libtorch prefix, or the folder of the torch package")

option(DROPCAST_UNTESTED_TORCH "Build against a torch that is newer than the supported ones" OFF)
set(oldest_torch 2.11)
set(newest_torch 2.16)

set(torch_root "${DROPCAST_TORCH_ROOT}")
if(NOT torch_root AND NOT SKBUILD)
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
    # torch.utils.cmake_prefix_path is share/cmake inside the package.
    foreach(candidate "${prefix}" "${prefix}/../..")
      if(NOT torch_root AND EXISTS "${candidate}/lib/libtorch_cpu.so")
        get_filename_component(torch_root "${candidate}" ABSOLUTE)
      endif()
    endforeach()
  endforeach()
endif()
if(NOT torch_root)
  find_package(Python COMPONENTS Interpreter QUIET)
  if(Python_FOUND)
    execute_process(COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/python/locate_torch.py"
                    OUTPUT_VARIABLE torch_root OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
endif()

# conda keeps the headers and libraries in the environment, four folders above the package.
set(torch_prefixes "${torch_root}" "${torch_root}/../../../..")
find_path(torch_include ATen/core/Tensor.h PATHS ${torch_prefixes} PATH_SUFFIXES include
          NO_DEFAULT_PATH NO_CACHE)
find_path(torch_lib libtorch_cpu.so PATHS ${torch_prefixes} PATH_SUFFIXES lib
          NO_DEFAULT_PATH NO_CACHE)
if(NOT torch_root OR NOT torch_include OR NOT torch_lib)
  message(FATAL_ERROR
    "dropcast is compiled against the PyTorch that you run, and none was found. Install torch "
    "first, or pass -DDROPCAST_TORCH_ROOT=<libtorch prefix>.")
endif()

set(DROPCAST_TORCH_VERSION "an older release")
if(EXISTS "${torch_include}/torch/headeronly/version.h")
  file(READ "${torch_include}/torch/headeronly/version.h" version_header)
  string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" DROPCAST_TORCH_VERSION "${version_header}")
endif()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_release "${DROPCAST_TORCH_VERSION}")
set(unsupported "dropcast supports torch ${oldest_torch} to ${newest_torch}, but ${torch_root} has \
${DROPCAST_TORCH_VERSION}.")
if(NOT torch_release OR torch_release VERSION_LESS oldest_torch)
  message(FATAL_ERROR "${unsupported} Upgrade torch, then build again.")
elseif(torch_release VERSION_GREATER newest_torch AND NOT DROPCAST_UNTESTED_TORCH)
  message(FATAL_ERROR "${unsupported} Install a supported torch or a newer dropcast. To try "
    "anyway, pass -DDROPCAST_UNTESTED_TORCH=ON (with pip, -C cmake.define.DROPCAST_UNTESTED_TORCH=ON).")
endif()
if(EXISTS "${torch_lib}/libtorch_hip.so")
  message(FATAL_ERROR "dropcast supports CUDA and the CPU, but ${torch_root} has a torch for ROCm. "
    "Use torch.autocast there.")
endif()

# Nightly and vendor builds bear a release's number, with other code. Only Python's package tells.
set(DROPCAST_TORCH_BUILD "${DROPCAST_TORCH_VERSION}")
set(DROPCAST_TORCH_COMMIT "")
if(EXISTS "${torch_root}/version.py")
  file(READ "${torch_root}/version.py" version_module)
  if(version_module MATCHES "__version__ = ['\"]([^+'\"]+)")
    set(DROPCAST_TORCH_BUILD "${CMAKE_MATCH_1}")
  endif()
  if(version_module MATCHES "git_version = ['\"]([0-9a-f]+)['\"]")
    set(DROPCAST_TORCH_COMMIT "${CMAKE_MATCH_1}")
  endif()
endif()
message(STATUS "dropcast: building for torch ${DROPCAST_TORCH_BUILD} in ${torch_root}")

# Every supported release uses the C++11 ABI, which is the compiler's default.
add_library(dropcast::torch INTERFACE IMPORTED)
target_include_directories(dropcast::torch INTERFACE
  "${torch_include}" "${torch_include}/torch/csrc/api/include")
# Nothing refers to libtorch.so by symbol, but it brings in the CUDA kernels.
target_link_libraries(dropcast::torch INTERFACE
  "-Wl,--push-state,--no-as-needed" "${torch_lib}/libtorch.so" "-Wl,--pop-state"
  "${torch_lib}/libtorch_cpu.so" "${torch_lib}/libc10.so")

# torch's own fmt if it ships one, since two versions in one file would clash.
add_library(dropcast_headers INTERFACE)
target_include_directories(dropcast_headers SYSTEM INTERFACE
  "${PROJECT_SOURCE_DIR}/third_party" "${torch_include}")
if(EXISTS "${torch_include}/fmt/format.h")
  target_compile_definitions(dropcast_headers INTERFACE FMT_HEADER_ONLY=1)
else()
  find_package(fmt REQUIRED)
  target_link_libraries(dropcast_headers INTERFACE fmt::fmt-header-only)
endif()
