#include "kernels/cuda/softmax_rows.h"

namespace dropcast::cuda::cross_entropy {

template <typename In, typename Kept>
__global__ void __launch_bounds__(kThreads) cross_entropy_rows(CrossEntropy task) {
  constexpr int kLanes = kLanesFor<In, Kept>;
  const Row<kLanes> row(task.shape);
  const float factor = product_of(task.of_logits);
  ExponentialSum total;
  row.walk([&](const auto& columns) {
    Pack<In, kLanes> logits[kRowRounds];
    row.read(task.logits.data, columns, -infinity(), logits);
    total.add(logits, factor);
    if (task.kept_logits.data == nullptr) return;
    row.template write<Kept>(task.kept_logits.data, columns,
                             [&](int round, int lane) { return logits[round][lane]; });
  });
  total.combine_threads();
  if (threadIdx.x != 0 || row.width == 0) return;

  const float log_sum = logf(total.sum);
  store(task.moments + 2 * row.index, Pack<float, 2>{{total.maximum, log_sum}});
  const int64_t target = task.classes.targets[row.index];
  float loss = 0;
  if (target != task.classes.ignored) {
    // A target that is out of range stops the process, as it does in ATen.
    assert(target >= 0 && target < row.width && "cross_entropy: a target is not a class index");
    const auto logit = static_cast<const In*>(task.logits.data)[row.start + target];
    loss = log_sum - (static_cast<float>(logit) * factor - total.maximum);
  }
  task.row_losses[row.index] = loss;
}

// It runs as one block, so the order of the sum is fixed.
template <typename Task = CrossEntropy>
__global__ void __launch_bounds__(kMostRowThreads) total_losses(Task task) {
  float sums[2] = {};
#pragma unroll 8
  for (int64_t row = threadIdx.x; row < task.shape.rows; row += kMostRowThreads) {
    sums[0] += task.row_losses[row];
    sums[1] += task.classes.targets[row] == task.classes.ignored ? 0 : 1;
  }
  reduce_along_x(sums);
  if (threadIdx.x != 0) return;
  task.moments[2 * task.shape.rows] = sums[1];
  *task.total = task.classes.reduction == Reduction::mean ? sums[0] / sums[1] : sums[0];
}

template <typename Kept, typename Out>
__global__ void __launch_bounds__(kThreads) cross_entropy_rows_backward(CrossEntropyBackward task) {
  constexpr int kLanes = kLanesFor<Kept, Out>;
  const Row<kLanes> row(task.shape);
  if (row.width == 0) return;
  const Reduction reduction = task.classes.reduction;
  const int64_t target = task.classes.targets[row.index];
  float scale = task.loss_gradient[reduction == Reduction::none ? row.index : 0];
  if (reduction == Reduction::mean) scale /= task.moments[2 * task.shape.rows];
  if (target == task.classes.ignored) scale = 0;
  const int target_column = static_cast<int>(target);
  const Pack<float, 2> moments = load<2>(task.moments + 2 * row.index);
  row.walk([&](const auto& columns) {
    Pack<Kept, kLanes> logits[kRowRounds];
    row.read(task.kept_logits.data, columns, 0, logits);
    row.template write<Out>(task.logit_gradient.data, columns, [&](int round, int lane) {
      const float probability = __expf(logits[round][lane] - moments[0] - moments[1]);
      return (columns[round] + lane == target_column ? probability - 1 : probability) * scale;
    });
  });
}

}  // namespace dropcast::cuda::cross_entropy
