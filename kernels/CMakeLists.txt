file(GLOB kernel_sources CONFIGURE_DEPENDS codegen/*.cpp runtime/*.cpp ../support/*.cpp)
add_library(dropcast_kernels STATIC ${kernel_sources})
target_link_libraries(dropcast_kernels PUBLIC dropcast_headers ${CMAKE_DL_LIBS})

if(dropcast_has_cuda)
  add_library(dropcast_cuda STATIC
    cuda/batch_norm.cu cuda/cast.cu cuda/column_sum.cu cuda/cross_entropy.cu
    cuda/device_info.cu cuda/lstm_cell.cu cuda/max_pool.cu cuda/quantise.cu cuda/row_norm.cu
    cuda/scaling.cu cuda/softmax.cu)
  # For CUDA, link-time optimisation would need a device link.
  set_target_properties(dropcast_cuda PROPERTIES
    UNITY_BUILD OFF INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
  target_compile_options(dropcast_cuda PRIVATE --expt-relaxed-constexpr)
  # A static runtime works beside whichever CUDA release torch was built with.
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(dropcast_cuda PRIVATE dropcast_headers CUDA::cudart_static)
  target_link_libraries(dropcast_kernels PRIVATE dropcast_cuda)
else()
  target_sources(dropcast_kernels PRIVATE cuda/absent.cpp)
  set_source_files_properties(cuda/absent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
