// What dropcast knows of the functions of CUDA and of NVIDIA's libraries, by their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace dropcast {

enum class CudaCall : uint8_t {
  none,      // it is no such function, or has nothing to do with a stream's work
  computes,  // it gives a stream work that only the GPU's memory shows, or it allocates
  ordered,   // it may give the GPU any work, wait for it or free its memory
  asks,      // whether a stream's work is done; or it begins a capture, after which nobody can ask
  wait,      // for all of a stream's work
  device_wait,
};

// One that is not known is taken to be ordered, which is always right.
CudaCall kind_of_cuda_call(std::string_view function);

}  // namespace dropcast
