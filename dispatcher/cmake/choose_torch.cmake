# Chooses the torch that the backend is compiled for, and refuses one that is not supported.
# Sets backend_torch to its name in the backend's file, and defines the target dropcast_headers.

set(DROPCAST_TORCH_ROOT "" CACHE PATH "A libtorch prefix, or the folder of the torch package")
option(DROPCAST_UNTESTED_TORCH "Build against a torch that is newer than the supported ones" OFF)

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/torch_releases.txt" supported)
list(TRANSFORM supported REPLACE "[.][0-9]+$" "")
list(GET supported 0 oldest_torch)
list(GET supported -1 newest_torch)

include("${CMAKE_CURRENT_LIST_DIR}/locate_torch.cmake")
if(SKBUILD)
  dropcast_locate_torch()
else()
  dropcast_locate_torch(${CMAKE_PREFIX_PATH})
endif()
if(NOT TARGET dropcast::torch)
  message(FATAL_ERROR
    "dropcast is compiled against the PyTorch that you run, and none was found. Install torch "
    "first, or pass -DDROPCAST_TORCH_ROOT=<libtorch prefix>.")
endif()

set(torch_version "an older release")
if(EXISTS "${torch_include}/torch/headeronly/version.h")
  file(READ "${torch_include}/torch/headeronly/version.h" version_header)
  string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" torch_version "${version_header}")
endif()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_release "${torch_version}")
set(unsupported "dropcast supports torch ${oldest_torch} to ${newest_torch}, but ${torch_root} has \
${torch_version}.")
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
set(torch_build "${torch_version}")
set(torch_commit unknown)
if(EXISTS "${torch_root}/version.py")
  file(READ "${torch_root}/version.py" version_module)
  if(version_module MATCHES "__version__ = ['\"]([^+'\"]+)")
    set(torch_build "${CMAKE_MATCH_1}")
  endif()
  if(version_module MATCHES "git_version = ['\"]([0-9a-f]+)['\"]")
    string(SUBSTRING "${CMAKE_MATCH_1}" 0 12 torch_commit)
  endif()
endif()
set(backend_torch "${torch_build}-${torch_commit}")
message(STATUS "dropcast: building for torch ${torch_build} in ${torch_root}")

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
