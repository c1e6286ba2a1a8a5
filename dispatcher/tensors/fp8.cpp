#include "dispatcher/tensors/fp8.h"

#include <ATen/ops/_scaled_mm.h>

#include <algorithm>
#include <cmath>

#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

// Room for the scale, which leaves the next matrix aligned as cuBLAS likes it.
constexpr int64_t kTailBytes = 256;

int64_t bytes_of(const Fp8Matrix& matrix) {
  return matrix.rows * matrix.width + kTailBytes;
}

Fp8Pair shapes_of_pair(int64_t rows, int64_t width, Fp8Kind kind) {
  return {{{}, rows, width, kind}, {{}, width, cuda::padded_for_fp8(rows), kind}};
}

at::Tensor part_of(const Fp8Matrix& matrix, int64_t first_byte, at::IntArrayRef sizes,
                   c10::ScalarType dtype) {
  at::Tensor part = shapeless(matrix.bytes.storage(), dtype);
  part.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  part.unsafeGetTensorImpl()->set_storage_offset((matrix.bytes.storage_offset() + first_byte) /
                                                 part.element_size());
  return part;
}

at::Tensor numbers_of(const Fp8Matrix& matrix) {
  return part_of(matrix, 0, {matrix.rows, matrix.width},
                 matrix.kind == Fp8Kind::gradient ? c10::kFloat8_e5m2 : c10::kFloat8_e4m3fn);
}

at::Tensor scale_of(const Fp8Matrix& matrix) {
  return part_of(matrix, matrix.rows * matrix.width, {}, c10::kFloat);
}

void emulate(const at::Tensor& matrix, const Fp8Pair& pair, const at::Tensor& maxima) {
  const UnseenOperators unseen;
  const at::Tensor values = matrix.to(c10::kFloat);
  const Fp8Kind kind = pair.straight.kind;
  const float limit = kind == Fp8Kind::gradient ? cuda::kLargestE5M2 : cuda::kLargestE4M3;
  const auto largest =
      (maxima.defined() ? maxima : values.nan_to_num(0, 0, 0).abs_()).max().item<float>();
  const float room = std::min(limit / largest, cuda::kMostFp8Factor);
  const float factor = cuda::takes_power_of_two(kind) ? std::ldexp(1.0F, std::ilogb(room)) : room;
  const at::Tensor scaled = values.sub(values).add_(values, factor);
  const auto write = [&](const Fp8Matrix& layout, const at::Tensor& numbers) {
    if (!layout.bytes.defined()) return;
    layout.bytes.zero_();
    numbers_of(layout).narrow(1, 0, numbers.size(1)).copy_(numbers);
    scale_of(layout).fill_(1 / factor);
  };
  write(pair.straight, scaled);
  write(pair.transposed, scaled.t());
}

// On CPUs with AMX, ATen's own goes to oneDNN, and takes hundreds of times as long.
at::Tensor emulated_product(const Fp8Matrix& left, const Fp8Matrix& right, const at::Tensor& bias) {
  const at::Tensor product = dequantised(left).mm(transposed(dequantised(right)));
  return bias.defined() ? product.add_(bias) : product;
}

}  // namespace

bool has_fp8(c10::Device device) {
  return device.is_cpu() || info_of(device).has_fp8;
}

bool is_fp8_width(int64_t width) {
  return width % cuda::kFp8Step == 0 && width <= cuda::kLongestSide;
}

Fp8Pair quantise(const at::Tensor& matrix, Fp8Wish wish, const at::Tensor& maxima) {
  materialize(matrix);
  Fp8Pair pair = shapes_of_pair(matrix.size(0), matrix.size(1), wish.kind);
  const auto give_memory = [&](Fp8Matrix& layout) {
    layout.bytes = uninitialised(matrix.device(), {bytes_of(layout)}, c10::kByte);
  };
  if (wish.straight) give_memory(pair.straight);
  if (wish.transposed) give_memory(pair.transposed);
  if (wish.straight || wish.transposed) quantise_into(matrix, pair, maxima);
  return pair;
}

int64_t bytes_of_pair(int64_t rows, int64_t width) {
  const Fp8Pair pair = shapes_of_pair(rows, width, Fp8Kind::weight);
  return bytes_of(pair.straight) + bytes_of(pair.transposed);
}

Fp8Pair pair_in(const c10::Storage& buffer, int64_t rows, int64_t width) {
  const at::Tensor all = tensor_on(buffer, c10::kByte);
  Fp8Pair pair = shapes_of_pair(rows, width, Fp8Kind::weight);
  pair.straight.bytes = strided(all, {bytes_of(pair.straight)}, {1});
  pair.transposed.bytes = strided(all, {bytes_of(pair.transposed)}, {1}, bytes_of(pair.straight));
  return pair;
}

void quantise_into(const at::Tensor& matrix, const Fp8Pair& pair, const at::Tensor& maxima) {
  const ProfilerRange range("dropcast::quantise");
  const at::Tensor dense = for_kernel(matrix);
  const c10::Device device = dense.device();
  if (device.is_cpu()) return emulate(dense, pair, maxima);
  const at::Tensor parts =
      maxima.defined() ? maxima : uninitialised(device, {cuda::kMostFp8Maxima}, c10::kFloat);
  run_task(
      cuda::Quantise{rows_of(dense, dense.size(1)), typed_source(dense),
                     target<uint8_t>(pair.straight.bytes), target<uint8_t>(pair.transposed.bytes),
                     target<float>(parts), maxima.defined() ? static_cast<int>(maxima.numel()) : 0,
                     pair.straight.kind},
      device);
}

at::Tensor dequantised(const Fp8Matrix& matrix) {
  const UnseenOperators unseen;
  return numbers_of(matrix).to(c10::kFloat).mul_(scale_of(matrix));
}

at::Tensor fp8_product(const Fp8Matrix& left, const Fp8Matrix& right, const at::Tensor& bias,
                       c10::ScalarType dtype) {
  const BareOperators bare;
  if (left.bytes.is_cpu()) return emulated_product(left, right, bias).to(dtype);
  // The tensor cores' own sums keep fewer digits, which would add up in gradients.
  const bool sums_fast = left.kind != Fp8Kind::gradient && right.kind != Fp8Kind::gradient;
  const at::Tensor first = numbers_of(left);
  const at::Tensor second = transposed(numbers_of(right));
  const at::Tensor addend = for_kernel(bias);
  const Fp8Scales scales{scale_of(left), scale_of(right), sums_fast};
  if (at::Tensor result = planned_product(first, second, addend, dtype, &scales);
      result.defined()) {
    return result;
  }
  return at::_scaled_mm(first, second, scales.left, scales.right,
                        addend.defined() ? std::optional(addend) : std::nullopt, std::nullopt,
                        dtype, sums_fast);
}

}  // namespace dropcast
