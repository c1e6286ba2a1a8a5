add_library(dropcast_kernels STATIC
  cast.cpp cast_history.cpp cast_spans.cpp device.cpp packing.cpp raw_tensor.cpp)
target_link_libraries(dropcast_kernels PUBLIC dropcast_headers ${CMAKE_DL_LIBS})

if(dropcast_has_cuda)
  target_sources(dropcast_kernels PRIVATE cast_cuda.cu)
  # A static runtime works beside whichever CUDA release torch was built with.
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(dropcast_kernels PRIVATE CUDA::cudart_static)
else()
  target_sources(dropcast_kernels PRIVATE cast_no_cuda.cpp)
endif()
