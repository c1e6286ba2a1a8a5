// Each row is read twice. Long rows get whole multiprocessors, so that few are under way at once
// and the second reading comes from the cache. That reading must not push out the other rows.
#include "kernels/cuda/softmax_rows.h"

namespace dropcast::cuda::softmax {

template <typename In, typename Out>
__global__ void __launch_bounds__(kMostRowThreads) softmax_rows(Softmax task) {
  constexpr int kLanes = kLanesFor<In, Out>;
  const Row<kLanes> row(task.shape);
  Pack<In, kLanes> input[kRowRounds];
  ExponentialSum total;
  row.walk([&](const auto& columns) {
    row.read(task.input.data, columns, -infinity(), input);
    total.add(input);
  });
  total.combine_threads();
  const float log_sum = logf(total.sum);
  const float share = 1 / total.sum;
  row.walk([&](const auto& columns) {
    row.template read<Reading::last>(task.input.data, columns, 0, input);
    row.template write<Out>(task.output.data, columns, [&](int round, int lane) {
      const float shifted = input[round][lane] - total.maximum;
      return task.logarithm ? shifted - log_sum : __expf(shifted) * share;
    });
  });
}

template <typename In, typename Out>
__global__ void __launch_bounds__(kMostRowThreads) softmax_rows_backward(SoftmaxBackward task) {
  constexpr int kLanes = kLanesFor<In, Out>;
  const Row<kLanes> row(task.shape);
  Pack<Out, kLanes> output[kRowRounds];
  Pack<Out, kLanes> gradient[kRowRounds];
  float total[] = {0};
  row.walk([&](const auto& columns) {
    row.read(task.output_gradient, columns, 0, gradient);
    if (task.logarithm) {
      for (auto& pack : output) pack = filled<kLanes, Out>(1);
    } else {
      row.read(task.output.data, columns, 0, output);
    }
    for (int round = 0; round < kRowRounds; ++round) {
      for (int lane = 0; lane < kLanes; ++lane) {
        total[0] += gradient[round][lane] * output[round][lane];
      }
    }
  });
  reduce_along_x(total);
  row.walk([&](const auto& columns) {
    row.template read<Reading::last>(task.output_gradient, columns, 0, gradient);
    row.template read<Reading::last>(task.output.data, columns, 0, output);
    row.template write<In>(task.input_gradient.data, columns, [&](int round, int lane) {
      return task.logarithm ? gradient[round][lane] - __expf(output[round][lane]) * total[0]
                            : output[round][lane] * (gradient[round][lane] - total[0]);
    });
  });
}

}  // namespace dropcast::cuda::softmax
