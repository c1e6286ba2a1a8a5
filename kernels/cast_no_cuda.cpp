// Takes the place of cast_cuda.cu where there is no nvcc.
#include "kernels/cast_cuda.h"

namespace dropcast::kernels {

bool has_cuda_cast() {
  return false;
}

LaunchResult launch_casts(const CastSpan* /*spans*/, size_t /*count*/, Element /*from*/,
                          Element /*to*/, Overflow /*overflow*/, void* /*stream*/) {
  return {0, "dropcast was built without nvcc"};
}

}  // namespace dropcast::kernels
