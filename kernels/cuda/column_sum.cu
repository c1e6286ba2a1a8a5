#include "kernels/cuda/columns.h"

namespace dropcast::cuda {
namespace {

template <typename T>
struct Values {
  static constexpr int kSums = 1;
  static constexpr int kRows = 4;
  const T* input;

  __device__ auto centers(int /*column*/) const { return filled<kColumnLanes, float>(0); }
  __device__ auto read(int64_t index) const { return load<kColumnLanes>(input + index); }
  __device__ void add(const Pack<T, kColumnLanes>& values, int lane, float /*center*/,
                      float* sums) const {
    sums[0] += values[lane];
  }
};

struct StoreSums {
  float* output;
  __device__ void operator()(int column, const float* sums) const { output[column] = sums[0]; }
};

}  // namespace

template <>
const char* launch(const ColumnSum& job, LaunchContext context) {
  return with_short_type(job.input.element, [&](auto type) {
    using T = decltype(type);
    return launch_column_sums(Values<T>{static_cast<const T*>(job.input.data)}, StoreSums{job.sums},
                              job.shape, job.scratch, context);
  });
}

}  // namespace dropcast::cuda
