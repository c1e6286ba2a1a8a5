#include "dispatcher/layers/max_pool.h"

#include <ATen/native/Pool.h>
#include <ATen/ops/arange.h>

#include <algorithm>
#include <limits>

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;

std::optional<cuda::PoolAxis> axis_of(const MaxPool& pool, size_t axis) {
  constexpr int64_t kLongestWindow = 16;  // so that a byte names any place in it
  const auto along = [&](const at::DimVector& given) -> int64_t {
    return given.size() == 1 || given.size() == 2 ? given[std::min(axis, given.size() - 1)] : -1;
  };
  const int64_t inputs = pool.input.size(2 + static_cast<int64_t>(axis));
  const int64_t kernel = along(pool.kernel);
  const int64_t stride = pool.stride.empty() ? kernel : along(pool.stride);
  const int64_t padding = along(pool.padding);
  if (std::min(kernel, stride) < 1 || std::max(kernel, stride) > kLongestWindow || padding < 0 ||
      padding > kernel / 2 || along(pool.dilation) != 1 || inputs < kernel) {
    return std::nullopt;
  }
  const auto outputs =
      at::native::pooling_output_shape<int64_t>(inputs, kernel, padding, stride, 1, pool.rounds_up);
  return cuda::PoolAxis{static_cast<int>(inputs), static_cast<int>(outputs),
                        static_cast<int>(kernel), static_cast<int>(stride),
                        static_cast<int>(padding)};
}

struct MaxPoolGradients {
  cuda::Pooling pool;
  Appearance appearance;

  Tensors use_aten(const at::Tensor& gradient, const at::Tensor& saved) const {
    const auto& [images, channels, down, across] = pool;
    const at::Tensor places = saved.to(c10::kLong);
    const auto starts = [&](const cuda::PoolAxis& axis) {
      return at::arange(axis.outputs, places.options()).mul(axis.stride).sub(axis.padding);
    };
    const at::Tensor rows = places.div(across.kernel, "floor").add(starts(down).unsqueeze(1));
    const at::Tensor columns = places.remainder(across.kernel).add(starts(across));
    const at::Tensor terms = gradient.to(c10::kFloat).reshape({images, channels, -1});
    const at::Tensor sums =
        terms.new_zeros({images, channels, int64_t{down.inputs} * across.inputs})
            .scatter_add(2, columns.add(rows, across.inputs).reshape({images, channels, -1}),
                         terms);
    return {sums.view({images, channels, down.inputs, across.inputs})};
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return use_aten(backward.gradients[0], backward.saved[0]);
    const at::Tensor gradient = for_kernel(
        values_of(backward.gradients[0], appearance.gradient_dtype, kChannelsLast), kChannelsLast);
    const at::Tensor places = for_kernel(backward.saved[0], kChannelsLast);
    const at::Tensor result = uninitialised(
        gradient.device(), {pool.images, pool.channels, pool.down.inputs, pool.across.inputs},
        gradient.scalar_type(), kChannelsLast);
    run_task(cuda::MaxPoolBackward{pool, typed_source(gradient), source<uint8_t>(places),
                                   target(result)},
             gradient.device());
    return {appearance.given_to(result)};
  }
};

}  // namespace

at::Tensor MaxPool::run() const {
  // Padding can make the output over twice as large, and indices are 32-bit.
  constexpr int64_t kMostElements = std::numeric_limits<int>::max() / 4;
  if (!may_use_kernels(input) || input.dim() != 4) return {};
  const at::Tensor stored = as_stored(input);
  // The job's own floats are left to ATen.
  const bool is_contiguous_or_own =
      stored.is_same(input) ? input.scalar_type() != c10::kFloat : input.is_contiguous();
  if (!is_contiguous_or_own || !is_channels_last(stored) ||
      stored.suggest_memory_format() != kChannelsLast || !element_of(stored.scalar_type()) ||
      !is_kernel_width(input.size(1)) || input.numel() > kMostElements) {
    return {};
  }
  const std::optional<cuda::PoolAxis> down = axis_of(*this, 0);
  const std::optional<cuda::PoolAxis> across = axis_of(*this, 1);
  if (!down || !across || !is_aligned(stored)) return {};

  const bool saves = needs_history(input);
  const cuda::Pooling pool{static_cast<int>(input.size(0)), static_cast<int>(input.size(1)), *down,
                           *across};
  const std::array<int64_t, 4> sizes{pool.images, pool.channels, down->outputs, across->outputs};
  const at::Tensor maxima =
      uninitialised(input.device(), sizes, stored.scalar_type(), kChannelsLast);
  const at::Tensor places =
      saves ? uninitialised(input.device(), sizes, c10::kByte, kChannelsLast) : at::Tensor();
  run_task(cuda::MaxPool{pool, typed_source(stored), target(maxima), target<uint8_t>(places)},
           input.device());
  const Appearance appearance(input, stored);
  at::Tensor output = appearance.given_to(maxima);
  if (saves)
    record_backward("DropcastMaxPoolBackward", input, output, places,
                    MaxPoolGradients{pool, appearance});
  return output;
}

}  // namespace dropcast
