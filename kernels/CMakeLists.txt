add_library(dropcast_kernels STATIC
  attention.cpp autograd.cpp batch_norm.cpp cast.cpp cast_spans.cpp cross_entropy.cpp cublas.cpp
  device.cpp forks.cpp fp8.cpp fp8_linear.cpp gradient_scale.cpp keep_finite.cpp
  later.cpp launch.cpp layout.cpp linear.cpp max_pool.cpp packing.cpp
  raw_tensor.cpp row_norm.cpp softmax.cpp stand_in.cpp streams.cpp unscale.cpp jit/compiler.cpp
  jit/disk_cache.cpp jit/gpu.cpp jit/interpreter.cpp jit/replace_file.cpp jit/source.cpp
  jit/variant.cpp)
target_link_libraries(dropcast_kernels PUBLIC dropcast_headers ${CMAKE_DL_LIBS})

if(dropcast_has_cuda)
  set(cuda_sources
    cuda/batch_norm.cu cuda/cast.cu cuda/column_sum.cu cuda/cross_entropy.cu
    cuda/device_info.cu cuda/lstm_cell.cu cuda/max_pool.cu cuda/quantise.cu cuda/row_norm.cu
    cuda/scaling.cu cuda/softmax.cu)
  target_sources(dropcast_kernels PRIVATE ${cuda_sources})
  set_source_files_properties(${cuda_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_options(dropcast_kernels PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
  # A static runtime works beside whichever CUDA release torch was built with.
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(dropcast_kernels PRIVATE CUDA::cudart_static)
else()
  target_sources(dropcast_kernels PRIVATE cuda/absent.cpp)
  set_source_files_properties(cuda/absent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
