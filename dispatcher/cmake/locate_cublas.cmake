# Sets cublas_includes to the folders of cuBLASLt's headers, or leaves it empty. The library itself
# is found at run time, through libtorch.

# torch's wheels for CUDA 13 share a folder, and those for CUDA 12 have one each. conda keeps the
# headers in the environment. A toolkit comes last, since its release may not be torch's.
file(GLOB prefixes "${torch_root}/../nvidia/cu[0-9]*" "${torch_root}/../nvidia/cublas"
     "${torch_root}/../nvidia/cuda_runtime" "${torch_root}/../../../../targets/*")
list(APPEND prefixes "${torch_root}/../../../.." $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /usr)
find_path(cublas_include cublasLt.h PATHS ${prefixes} PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE)
find_path(types_include library_types.h PATHS ${prefixes} PATH_SUFFIXES include
          NO_DEFAULT_PATH NO_CACHE)

set(cublas_includes "")
if(cublas_include AND types_include)
  # A release from before FP8 is too old.
  try_compile(cublas_header_works SOURCE_FROM_CONTENT trial.cpp [[
      #include "kernels/runtime/cublas_header.h"
      int main() { return CUBLASLT_MATMUL_DESC_FAST_ACCUM + CUDA_R_8F_E4M3; }]]
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR};${cublas_include};${types_include}"
    NO_CACHE)
  if(cublas_header_works)
    set(cublas_includes "${cublas_include}" "${types_include}")
    message(STATUS "dropcast: cuBLASLt's headers are in ${cublas_include}")
  endif()
endif()
if(NOT cublas_includes AND EXISTS "${torch_lib}/libtorch_cuda.so")
  message(WARNING "dropcast: no usable cublasLt.h was found, so matrix products will go through "
                  "ATen, which costs the host more. Set CUDA_HOME to a toolkit that has it.")
endif()
