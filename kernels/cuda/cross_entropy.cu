// A target that is out of range must stop the job in a release build too, as it does in ATen.
#undef NDEBUG
#include <cassert>

#include "kernels/cuda/softmax_rows.h"

namespace dropcast::cuda {
namespace {

constexpr int kThreads = 256;

template <typename In, typename Short>
__global__ void __launch_bounds__(kThreads) cross_entropy_rows(CrossEntropy job) {
  constexpr int kLanes = kLanesFor<In, Short>;
  const Row<kLanes> row(job.shape);
  ExponentialSum total;
  row.walk([&](const auto& columns) {
    Pack<In, kLanes> logits[kRowRounds];
    row.read(job.logits.data, columns, -INFINITY, logits);
    total.add(logits);
    if (job.kept_logits.data == nullptr) return;
    row.template write<Short>(job.kept_logits.data, columns,
                              [&](int round, int lane) { return logits[round][lane]; });
  });
  total.combine_threads();
  if (threadIdx.x != 0 || row.width == 0) return;

  const float log_sum = logf(total.sum);
  store(job.moments + 2 * row.index, Pack<float, 2>{{total.maximum, log_sum}});
  const int64_t target = job.classes.targets[row.index];
  float loss = 0;
  if (target != job.classes.ignored) {
    assert(target >= 0 && target < row.width && "cross_entropy: a target is not a class index");
    const auto logit = static_cast<const In*>(job.logits.data)[row.start + target];
    loss = log_sum - (static_cast<float>(logit) - total.maximum);
  }
  job.row_losses[row.index] = loss;
}

// One block, so the order of the sum is fixed.
__global__ void __launch_bounds__(kMostRowThreads) total_losses(CrossEntropy job) {
  float sums[2] = {};
#pragma unroll 8
  for (int64_t row = threadIdx.x; row < job.shape.rows; row += kMostRowThreads) {
    sums[0] += job.row_losses[row];
    sums[1] += job.classes.targets[row] == job.classes.ignored ? 0 : 1;
  }
  reduce_along_x(sums);
  if (threadIdx.x != 0) return;
  job.moments[2 * job.shape.rows] = sums[1];
  *job.total = job.classes.reduction == Reduction::mean ? sums[0] / sums[1] : sums[0];
}

template <typename Short, typename Out>
__global__ void __launch_bounds__(kThreads) cross_entropy_rows_backward(CrossEntropyBackward job) {
  constexpr int kLanes = kLanesFor<Short, Out>;
  const Row<kLanes> row(job.shape);
  if (row.width == 0) return;
  const Reduction reduction = job.classes.reduction;
  const int64_t target = job.classes.targets[row.index];
  float scale = job.loss_gradient[reduction == Reduction::none ? row.index : 0];
  if (reduction == Reduction::mean) scale /= job.moments[2 * job.shape.rows];
  if (target == job.classes.ignored) scale = 0;
  const int target_column = static_cast<int>(target);
  const Pack<float, 2> moments = load<2>(job.moments + 2 * row.index);
  row.walk([&](const auto& columns) {
    Pack<Short, kLanes> logits[kRowRounds];
    row.read(job.kept_logits.data, columns, 0, logits);
    row.template write<Out>(job.logit_gradient.data, columns, [&](int round, int lane) {
      const float probability = __expf(logits[round][lane] - moments[0] - moments[1]);
      return (columns[round] + lane == target_column ? probability - 1 : probability) * scale;
    });
  });
}

}  // namespace

template <>
const char* launch(const CrossEntropy& job, LaunchContext context) {
  const char* const error = with_short_and_other_type(
      job.kept_logits.element, job.logits.element, [&](auto narrow, auto in) {
        using Short = decltype(narrow);
        using In = decltype(in);
        return launch_rows(cross_entropy_rows<In, Short>, job, kLanesFor<In, Short>, kThreads,
                           context);
      });
  if (error != nullptr || job.classes.reduction == Reduction::none) return error;
  return enqueue(total_losses, 1, kMostRowThreads, context, job);
}

template <>
const char* launch(const CrossEntropyBackward& job, LaunchContext context) {
  return with_short_and_other_type(
      job.kept_logits.element, job.logit_gradient.element, [&](auto narrow, auto out) {
        using Short = decltype(narrow);
        using Out = decltype(out);
        return launch_rows(cross_entropy_rows_backward<Short, Out>, job, kLanesFor<Short, Out>,
                           kThreads, context);
      });
}

}  // namespace dropcast::cuda
