// Each row is read twice. Long rows get whole multiprocessors, so that few are under way at once
// and the second reading comes from the cache. That reading must not push out the other rows.
#include "kernels/cuda/softmax_rows.h"

namespace dropcast::cuda {
namespace {

template <typename In, typename Out>
__global__ void __launch_bounds__(kMostRowThreads) softmax_rows(Softmax job) {
  constexpr int kLanes = kLanesFor<In, Out>;
  const Row<kLanes> row(job.shape);
  Pack<In, kLanes> input[kRowRounds];
  ExponentialSum total;
  row.walk([&](const auto& columns) {
    row.read(job.input.data, columns, -INFINITY, input);
    total.add(input);
  });
  total.combine_threads();
  const float log_sum = logf(total.sum);
  const float share = 1 / total.sum;
  row.walk([&](const auto& columns) {
    row.template read<Reading::last>(job.input.data, columns, 0, input);
    row.template write<Out>(job.output.data, columns, [&](int round, int lane) {
      const float shifted = input[round][lane] - total.maximum;
      return job.logarithm ? shifted - log_sum : __expf(shifted) * share;
    });
  });
}

template <typename In, typename Out>
__global__ void __launch_bounds__(kMostRowThreads) softmax_rows_backward(SoftmaxBackward job) {
  constexpr int kLanes = kLanesFor<In, Out>;
  const Row<kLanes> row(job.shape);
  Pack<Out, kLanes> output[kRowRounds];
  Pack<Out, kLanes> gradient[kRowRounds];
  float total[] = {0};
  row.walk([&](const auto& columns) {
    row.read(job.output_gradient, columns, 0, gradient);
    if (job.logarithm) {
      for (auto& pack : output) pack = filled<kLanes, Out>(1);
    } else {
      row.read(job.output.data, columns, 0, output);
    }
    for (int round = 0; round < kRowRounds; ++round) {
      for (int lane = 0; lane < kLanes; ++lane) {
        total[0] += gradient[round][lane] * output[round][lane];
      }
    }
  });
  reduce_along_x(total);
  row.walk([&](const auto& columns) {
    row.template read<Reading::last>(job.output_gradient, columns, 0, gradient);
    row.template read<Reading::last>(job.output.data, columns, 0, output);
    row.template write<In>(job.input_gradient.data, columns, [&](int round, int lane) {
      return job.logarithm ? gradient[round][lane] - __expf(output[round][lane]) * total[0]
                           : output[round][lane] * (gradient[round][lane] - total[0]);
    });
  });
}

}  // namespace

template <>
const char* launch(const Softmax& job, LaunchContext context) {
  return with_short_and_other_type(job.input.element, job.output.element, [&](auto in, auto out) {
    using In = decltype(in);
    using Out = decltype(out);
    return launch_rows(softmax_rows<In, Out>, job, kLanesFor<In, Out>, kMostRowThreads, context);
  });
}

template <>
const char* launch(const SoftmaxBackward& job, LaunchContext context) {
  return with_short_and_other_type(
      job.input_gradient.element, job.output.element, [&](auto in, auto out) {
        using In = decltype(in);
        using Out = decltype(out);
        return launch_rows(softmax_rows_backward<In, Out>, job, kLanesFor<In, Out>, kMostRowThreads,
                           context);
      });
}

}  // namespace dropcast::cuda
