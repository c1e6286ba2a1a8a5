# Enables CUDA as DROPCAST_CUDA asks, and sets dropcast_has_cuda.

if(DROPCAST_CUDA AND NOT CMAKE_CUDA_COMPILER)
  # The toolkit's installer does not put nvcc on PATH.
  find_program(nvcc nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               PATH_SUFFIXES bin NO_CACHE)
  if(nvcc AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} "${nvcc}")
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()

if(DROPCAST_CUDA AND CMAKE_CUDA_COMPILER)
  set(dropcast_has_cuda true)
  # The kernels are small, and the machine that builds often has no GPU.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES all-major)
  endif()
  enable_language(CUDA)
elseif(DROPCAST_CUDA AND NOT DROPCAST_CUDA STREQUAL "AUTO")
  message(FATAL_ERROR "DROPCAST_CUDA is ON, but no working nvcc was found. Put it on PATH.")
else()
  set(dropcast_has_cuda false)
  message(WARNING "dropcast: building without nvcc. On the GPU, casts, norms, softmax and "
                  "cross-entropy will go through ATen, which is slower than dropcast's kernels.")
endif()
