// Max pooling of images that are stored channels-last. It saves one byte for each result, where
// ATen saves eight and the input.
#include <ATen/native/Pool.h>
#include <ATen/ops/arange.h>

#include <algorithm>
#include <limits>

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"

namespace dropcast {
namespace {

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;

// Each has a number for the height, and one for the width.
struct PoolWindow {
  std::array<int64_t, 2> kernel;
  std::array<int64_t, 2> stride;
  std::array<int64_t, 2> padding;
};

cuda::Pooling pooling_between(at::IntArrayRef inputs, at::IntArrayRef outputs,
                              at::IntArrayRef kernel, at::IntArrayRef stride,
                              at::IntArrayRef padding) {
  const auto axis = [&](size_t k) {
    return cuda::PoolAxis{static_cast<int>(inputs[2 + k]), static_cast<int>(outputs[2 + k]),
                          static_cast<int>(kernel[k]), static_cast<int>(stride[k]),
                          static_cast<int>(padding[k])};
  };
  return {static_cast<int>(inputs[0]), static_cast<int>(inputs[1]), axis(0), axis(1)};
}

// Gives the maxima and, with `saves`, the place of each within its window.
std::tuple<at::Tensor, at::Tensor> max_pool_forward(const at::Tensor& input, at::IntArrayRef kernel,
                                                    at::IntArrayRef stride, at::IntArrayRef padding,
                                                    bool ceil_mode, bool saves) {
  at::DimVector sizes(input.sizes());
  for (const size_t k : {0, 1}) {
    sizes[2 + k] = at::native::pooling_output_shape<int64_t>(sizes[2 + k], kernel[k], padding[k],
                                                             stride[k], 1, ceil_mode);
  }
  const at::Tensor maxima =
      uninitialised(input.device(), sizes, input.scalar_type(), kChannelsLast);
  const at::Tensor places =
      saves ? uninitialised(input.device(), sizes, c10::kByte, kChannelsLast) : at::Tensor();
  run_task(cuda::MaxPool{pooling_between(input.sizes(), sizes, kernel, stride, padding),
                         typed_source(input), target(maxima), target<uint8_t>(places)},
           input.device());
  return {maxima, places};
}
Operator<max_pool_forward> max_pool_op(
    "max_pool(Tensor input, int[] kernel, int[] stride, int[] padding, bool ceil_mode, bool saves) "
    "-> (Tensor, Tensor)");

at::Tensor max_pool_backward(const at::Tensor& given, const at::Tensor& saved_places,
                             at::IntArrayRef input_sizes, at::IntArrayRef kernel,
                             at::IntArrayRef stride, at::IntArrayRef padding) {
  const at::Tensor gradient = for_kernel(given, kChannelsLast);
  const at::Tensor places = for_kernel(saved_places, kChannelsLast);
  at::Tensor result =
      uninitialised(gradient.device(), input_sizes, gradient.scalar_type(), kChannelsLast);
  run_task(
      cuda::MaxPoolBackward{pooling_between(input_sizes, places.sizes(), kernel, stride, padding),
                            typed_source(gradient), source<uint8_t>(places), target(result)},
      gradient.device());
  return result;
}
Operator<max_pool_backward> max_pool_backward_op(
    "max_pool_backward(Tensor gradient, Tensor places, int[] input_sizes, int[] kernel, int[] "
    "stride, int[] padding) -> Tensor");

struct MaxPoolGradient {
  at::DimVector input_sizes;
  PoolWindow window;
  Appearance appearance;

  at::Tensor by_aten(const at::Tensor& gradient, const at::Tensor& saved) const {
    const cuda::Pooling pool =
        pooling_between(input_sizes, saved.sizes(), window.kernel, window.stride, window.padding);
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
    return sums.view(input_sizes);
  }

  Tensors operator()(const Backward& backward) const {
    const at::Tensor& places = backward.saved[0];
    if (backward.use_aten) return {by_aten(backward.gradients[0], places)};
    const at::Tensor gradient =
        values_of(backward.gradients[0], appearance.gradient_dtype, kChannelsLast);
    return {appearance.given_to(max_pool_backward_op(gradient, places, input_sizes, window.kernel,
                                                     window.stride, window.padding))};
  }
};

// Nothing if the kernel cannot take it, or ATen would raise.
std::optional<PoolWindow> window_of(const Call& call) {
  constexpr int64_t kLongestWindow = 16;  // so that a byte names any place in it
  PoolWindow window{};
  for (const size_t k : {0, 1}) {
    const auto along = [&](ArgumentName name, int64_t if_empty = -1) {
      const at::DimVector given = call[name].toDimVector();
      if (given.empty()) return if_empty;
      return given.size() <= 2 ? given[std::min(k, given.size() - 1)] : -1;
    };
    const int64_t kernel = window.kernel.at(k) = along("kernel_size");
    const int64_t stride = window.stride.at(k) = along("stride", kernel);
    const int64_t padding = window.padding.at(k) = along("padding");
    if (std::min(kernel, stride) < 1 || std::max(kernel, stride) > kLongestWindow || padding < 0 ||
        padding > kernel / 2 || along("dilation") != 1 || call.input().sizes()[2 + k] < kernel) {
      return std::nullopt;
    }
  }
  return window;
}

bool suits_max_pool(const at::Tensor& input, const at::Tensor& stored) {
  // Padding can make the output over twice as large, and indices are 32-bit.
  constexpr int64_t kMostElements = std::numeric_limits<int>::max() / 4;
  // The job's own floats are left to ATen.
  const bool is_contiguous_or_own =
      stored.is_same(input) ? input.scalar_type() != c10::kFloat : input.is_contiguous();
  return is_contiguous_or_own && is_channels_last(stored) &&
         stored.suggest_memory_format() == kChannelsLast && element_of(stored.scalar_type()) &&
         is_kernel_width(input.size(1)) && input.numel() <= kMostElements && is_aligned(stored);
}

}  // namespace

bool run_max_pool(Call& call) {
  const at::Tensor& input = call.input();
  if (!may_use_kernels(input) || input.dim() != 4) return false;
  const at::Tensor stored = as_stored(input);
  const std::optional<PoolWindow> window = window_of(call);
  if (!window || !suits_max_pool(input, stored)) return false;

  const auto [maxima, places] =
      max_pool_op(stored, window->kernel, window->stride, window->padding,
                  call["ceil_mode"].toBool(), /*saves=*/needs_history(input));
  const Appearance appearance(input, stored);
  const at::Tensor output = appearance.given_to(maxima);
  if (places.defined()) {
    record_backward("DropcastMaxPoolBackward", input, output, places,
                    MaxPoolGradient{at::DimVector(input.sizes()), *window, appearance});
  }
  call.finish_with(output);
  return true;
}

}  // namespace dropcast
