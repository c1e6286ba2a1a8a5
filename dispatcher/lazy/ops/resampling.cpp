#include "dispatcher/lazy/ops/resampling.h"

#include <ATen/native/UpSample.h>
#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "dispatcher/lazy/ops/gathers.h"
#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

using c10::MemoryFormat;
using codegen::Op;

bool are_channels_last_images(const at::Tensor& images) {
  return images.defined() && is_in_reach(images, images.device()) && images.is_floating_point() &&
         images.dim() == 4 && is_channels_last(images) &&
         images.suggest_memory_format() == MemoryFormat::ChannelsLast;
}

// The last two arguments are the scales.
bool doubles(at::IntArrayRef small, at::IntArrayRef large, Arguments arguments) {
  return small.size() == 4 && large == at::IntArrayRef{2 * small[2], 2 * small[3]} &&
         std::ranges::all_of(arguments.slice(arguments.size() - 2), [](const c10::IValue& scale) {
           return scale.toOptional<double>().value_or(2) == 2;
         });
}

// For each of the first few outputs that an input went into: which it is, and with what weight.
struct Taps {
  at::Tensor outputs;
  at::Tensor weights;
};

Taps taps_of(int64_t inputs, int64_t outputs, bool aligns_corners, std::optional<double> scale) {
  const auto ratio =
      at::native::area_pixel_compute_scale<float>(inputs, outputs, aligns_corners, scale);
  std::vector<std::vector<std::pair<int64_t, float>>> uses(inputs);
  for (int64_t output = 0; output < outputs; ++output) {
    const auto place = at::native::area_pixel_compute_source_index<float>(
        ratio, output, aligns_corners, /*cubic=*/false);
    const int64_t before = std::min(static_cast<int64_t>(place), inputs - 1);
    const float share = before + 1 < inputs ? place - static_cast<float>(before) : 0;
    uses[before].emplace_back(output, 1 - share);
    if (share > 0) uses[before + 1].emplace_back(output, share);
  }
  const int64_t most =
      std::ssize(std::ranges::max(uses, {}, [](auto& each) { return each.size(); }));
  Taps taps{at::zeros({most, inputs}, c10::kLong), at::zeros({most, inputs}, c10::kFloat)};
  for (int64_t input = 0; input < inputs; ++input) {
    const auto& own = uses[input];
    // A spare tap stays near, since zero times an infinity is NaN.
    for (int64_t tap = 0; tap < most && !own.empty(); ++tap) {
      const auto [output, weight] = own[std::min(tap, std::ssize(own) - 1)];
      taps.outputs.accessor<int64_t, 2>()[tap][input] = output;
      taps.weights.accessor<float, 2>()[tap][input] = tap < std::ssize(own) ? weight : 0;
    }
  }
  return taps;
}

at::Tensor gather_taps(Steps& steps, const at::Tensor& gradient, int64_t dim, const Taps& taps) {
  const int64_t inputs = taps.outputs.size(1);
  at::DimVector along(gradient.dim() - dim, 1);
  along[0] = inputs;
  at::Tensor total;
  for (int64_t tap = 0; tap < taps.outputs.size(0); ++tap) {
    const at::Tensor outputs = strided(taps.outputs, inputs, 1, tap * inputs);
    const at::Tensor weights =
        strided(taps.weights, along, at::DimVector(along.size(), 1), tap * inputs);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the gradient has few enough dimensions
    const at::Tensor picked = steps.add(sketch_selection(gradient, dim, outputs).value());
    total = steps.formula(
        Op::addcmul, {{total.defined() ? &total : nullptr}, {&picked}, {&weights}, {nullptr, 1}},
        picked);
  }
  return total;
}

// The same as one sum, which takes the same few steps however many taps there are.
at::Tensor sum_taps(Steps& steps, const at::Tensor& gradient, int64_t dim, const Taps& taps) {
  const at::IntArrayRef sizes = gradient.sizes();
  const int64_t most = taps.outputs.size(0);
  const int64_t inputs = taps.outputs.size(1);
  const at::Tensor dense =
      gradient.is_contiguous()
          ? gradient
          : steps.formula(Op::copy, {{&gradient}}, layout_in(MemoryFormat::Contiguous, sizes),
                          c10::kFloat);
  const at::Tensor table = reshaped(dense, {c10::multiply_integers(sizes.slice(0, dim)), sizes[dim],
                                            c10::multiply_integers(sizes.slice(dim + 1))});
  const at::Tensor outputs = transposed(taps.outputs);
  const at::Tensor weights = strided(taps.weights, {inputs, most, 1}, {1, inputs, 1});
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the table has few enough dimensions
  at::Tensor step = steps.add(sketch_selection(table, 1, outputs).value());
  step = steps.formula(Op::mul, {{&step}, {&weights}}, step);
  step = steps.sums(step, Dims().set(2))[0];
  at::DimVector reduced(sizes);
  reduced[dim] = inputs;
  step.unsafeGetTensorImpl()->set_sizes_contiguous(reduced);
  return step;
}

// Channels-last, with each pixel four times, and multiplied by `factor`.
at::Tensor doubled(const at::Tensor& images, double factor) {
  const at::IntArrayRef sizes = images.sizes();
  const at::IntArrayRef strides = images.strides();
  const at::Tensor repeated = strided(images, {sizes[0], sizes[2], 2, sizes[3], 2, sizes[1]},
                                      {strides[0], strides[2], 0, strides[3], 0, strides[1]});
  Sketch made(Pointwise{factor == 1 ? Op::copy : Op::mul}, images.device(), images.scalar_type(),
              layout_in(MemoryFormat::Contiguous, repeated.sizes()));
  Terms terms{{&repeated}};
  if (factor != 1) terms.push_back({nullptr, factor});
  made.only_selects = factor == 1;
  if (!made.take(terms)) return {};
  made.layout =
      layout_in(MemoryFormat::ChannelsLast, {sizes[0], sizes[1], 2 * sizes[2], 2 * sizes[3]});
  return admit(std::move(made));
}

// The sum of each four pixels, multiplied by `factor`.
at::Tensor halved(const at::Tensor& images, double factor) {
  Steps steps;
  if (!is_worth_it(images.numel(), kSmallestFused) || !steps.take(images)) return {};
  const at::IntArrayRef strides = images.strides();
  const Layout layout =
      layout_in(MemoryFormat::ChannelsLast,
                {images.size(0), images.size(1), images.size(2) / 2, images.size(3) / 2});
  const auto corner = [&](int index) {
    return strided(images, layout.sizes, {strides[0], 1, 2 * strides[2], 2 * strides[3]},
                   index / 2 * strides[2] + index % 2 * strides[3]);
  };
  at::Tensor total = corner(0);
  for (int index = 1; index < 4; ++index) {
    const at::Tensor next = corner(index);
    total = steps.formula(Op::add, {{&total}, {&next}, {nullptr, 1}}, layout, c10::kFloat);
  }
  total = steps.formula(Op::mul, {{&total}, {nullptr, factor}}, layout, images.scalar_type());
  return steps.finish(std::move(total));
}

// The input, and the arguments that follow it in an average pool.
bool pools_by_halves(Arguments arguments) {
  enum : uint8_t { kImages, kKernel, kStride, kPadding, kDivisor = 6 };
  const auto is_all = [&](size_t index, int64_t number) {
    const at::DimVector given = arguments[index].toDimVector();
    return given == at::DimVector(1, number) || given == at::DimVector(2, number);
  };
  const at::Tensor& input = arguments[kImages].toTensor();
  return are_channels_last_images(input) && input.size(2) % 2 == 0 && input.size(3) % 2 == 0 &&
         is_all(kKernel, 2) && (is_all(kStride, 2) || arguments[kStride].toListRef().empty()) &&
         is_all(kPadding, 0) && arguments[kDivisor].isNone();
}

}  // namespace

at::Tensor record_doubling(Arguments arguments) {
  const at::Tensor& input = arguments[0].toTensor();
  const bool suits = are_channels_last_images(input) &&
                     doubles(input.sizes(), arguments[1].toDimVector(), arguments);
  return suits ? doubled(input, 1) : at::Tensor();
}

at::Tensor record_doubling_gradient(Arguments arguments) {
  const at::Tensor& gradient = arguments[0].toTensor();
  const at::DimVector output = arguments[1].toDimVector();
  const at::DimVector sizes = arguments[2].toDimVector();
  const bool suits = are_channels_last_images(gradient) && doubles(sizes, output, arguments) &&
                     gradient.sizes() == at::IntArrayRef{sizes[0], sizes[1], output[0], output[1]};
  return suits ? halved(gradient, 1) : at::Tensor();
}

at::Tensor record_halving(Arguments arguments) {
  return pools_by_halves(arguments) ? halved(arguments[0].toTensor(), 0.25) : at::Tensor();
}

at::Tensor record_halving_gradient(Arguments arguments) {
  const at::Tensor& gradient = arguments[0].toTensor();
  const at::Tensor& input = arguments[1].toTensor();
  const bool suits = pools_by_halves(arguments.slice(1)) && is_in_reach(gradient, input.device()) &&
                     gradient.scalar_type() == input.scalar_type() &&
                     gradient.sizes() == at::IntArrayRef{input.size(0), input.size(1),
                                                         input.size(2) / 2, input.size(3) / 2};
  return suits ? doubled(gradient, 0.25) : at::Tensor();
}

at::Tensor record_interpolation_gradient(Arguments arguments) {
  constexpr size_t kFirstScale = 4;
  const at::Tensor& gradient = arguments[0].toTensor();
  const at::DimVector outputs = arguments[1].toDimVector();
  const at::DimVector sizes = arguments[2].toDimVector();
  const size_t axes = arguments.size() - kFirstScale;
  if (!gradient.defined() || !is_in_reach(gradient, gradient.device()) ||
      gradient.scalar_type() != c10::kFloat || !is_worth_it(gradient.numel(), kSmallestSortedSum) ||
      sizes.size() != axes + 2 || gradient.dim() != std::ssize(sizes) ||
      gradient.sizes().slice(2) != at::IntArrayRef(outputs) ||
      gradient.sizes().slice(0, 2) != at::IntArrayRef(sizes).slice(0, 2) ||
      gradient.suggest_memory_format() != MemoryFormat::Contiguous) {
    return {};
  }
  std::vector<Taps> taps;
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t inputs = sizes[axis + 2];
    if (inputs < 1 || outputs[axis] <= inputs) return {};
    const BareOperators bare;
    const auto [indices, weights] = taps_of(inputs, outputs[axis], arguments[3].toBool(),
                                            arguments[kFirstScale + axis].toOptional<double>());
    if (gradient.numel() / outputs[axis] * indices.numel() > std::numeric_limits<int32_t>::max())
      return {};
    const auto send = [&](const at::Tensor& table) {
      return table.to(gradient.device(), table.scalar_type(), /*non_blocking=*/true);
    };
    taps.push_back({send(indices), send(weights)});
  }
  Steps steps;
  if (!steps.take(gradient)) return {};
  at::Tensor total = gradient;
  for (size_t axis = 0; axis < axes; ++axis) {
    const auto add_up = taps[axis].outputs.size(0) > kMostChainedTaps ? sum_taps : gather_taps;
    total = add_up(steps, total, static_cast<int64_t>(axis) + 2, taps[axis]);
  }
  return steps.finish(std::move(total));
}

}  // namespace dropcast::lazy
