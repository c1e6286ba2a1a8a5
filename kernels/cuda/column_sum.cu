#include "kernels/cuda/columns.h"

namespace dropcast::cuda::column_sum {

template <typename T>
struct Values {
  static constexpr int kSums = 1;
  static constexpr int kRows = kRowsOfOneMatrix;
  ColumnSum task;

  __device__ auto centers(int /*column*/) const { return filled<kColumnLanes, float>(0); }
  __device__ auto read(int64_t index) const {
    return load<kColumnLanes>(static_cast<const T*>(task.input.data) + index);
  }
  __device__ void add(const Pack<T, kColumnLanes>& values, int lane, float /*center*/,
                      float* sums) const {
    sums[0] += values[lane];
  }
};

struct StoreSums {
  ColumnSum task;

  __device__ void operator()(int column, const float* sums) const { task.sums[column] = sums[0]; }
};

}  // namespace dropcast::cuda::column_sum
