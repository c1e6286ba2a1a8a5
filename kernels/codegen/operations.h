// The formulas of generated kernels. Each is compiled twice: as text by NVRTC, and here for the
// interpreter.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// X(name, operands, body). The operands are the floats a, b, c and d, and the result is rounded to
// `type` afterwards. Nothing is contracted, so `fmaf` and `narrow` stand where ATen's CUDA kernels
// fuse and round.
// clang-format off
#define DROPCAST_FORMULAS(X) \
  X(copy, 1, return a;) \
  X(fit_fp16, 1, \
    return fabsf(a) > 65504.F && fabsf(a) <= 3.4028235e38F ? (a > 0 ? 65504.F : -65504.F) : a;) \
  X(neg, 1, return -a;) \
  X(abs, 1, return fabsf(a);) \
  X(sign, 1, return float(a > 0) - float(a < 0);) \
  X(floor, 1, return floorf(a);) \
  X(ceil, 1, return ceilf(a);) \
  X(round, 1, return nearbyintf(a);) \
  X(trunc, 1, return truncf(a);) \
  X(reciprocal, 1, return 1 / a;) \
  X(square, 1, return a * a;) \
  X(finite_square, 2, return fabsf(a) <= 3.4028235e38F ? a * b * (a * b) : 0;) \
  X(norm_from_sums, 4, \
    return a <= 3.4028235e38F ? sqrtf(a) / c : fminf(sqrtf(b) / d, 3.4028235e38F);) \
  X(cube, 1, return narrow(a * a, type) * a;) \
  X(inverse_square, 1, return 1 / narrow(a * a, type);) \
  X(sqrt, 1, return sqrtf(a);) \
  X(rsqrt, 1, return rsqrtf(a);) \
  X(exp, 1, return expf(a);) \
  X(expm1, 1, return expm1f(a);) \
  X(log, 1, return logf(a);) \
  X(log1p, 1, return log1pf(a);) \
  X(sin, 1, return sinf(a);) \
  X(cos, 1, return cosf(a);) \
  X(tanh, 1, return tanhf(a);) \
  X(erf, 1, return erff(a);) \
  X(add, 3, return fmaf(c, b, a);) \
  X(sub, 3, return fmaf(-c, b, a);) \
  X(mul, 2, return a * b;) \
  X(rescale, 3, return a * (b * c);) \
  X(div, 2, return a / b;) \
  X(pow, 2, return powf(a, b);) \
  X(addcmul, 4, return d == 1 ? fmaf(b, c, a) : fmaf(d, b * c, a);) \
  X(addcdiv, 4, return fmaf(d, b / c, a);) \
  X(lerp, 3, return fabsf(c) < 0.5F ? fmaf(c, b - a, a) : fmaf(a - b, 1 - c, b);) \
  X(maximum, 2, return a != a ? a : b != b ? b : fmaxf(a, b);) \
  X(minimum, 2, return a != a ? a : b != b ? b : fminf(a, b);) \
  X(clamp, 3, return a != a ? a : b != b ? b : c != c ? c : fminf(fmaxf(a, b), c);) \
  X(eq, 2, return float(a == b);) \
  X(ne, 2, return float(a != b);) \
  X(lt, 2, return float(a < b);) \
  X(le, 2, return float(a <= b);) \
  X(gt, 2, return float(a > b);) \
  X(ge, 2, return float(a >= b);) \
  X(both, 2, return float(a != 0 && b != 0);) \
  X(either, 2, return float(a != 0 || b != 0);) \
  X(is_zero, 1, return float(a == 0);) \
  X(where, 3, return a != 0 ? b : c;) \
  X(masked_fill, 3, return b != 0 ? c : a;) \
  X(masked_scale, 3, return a * b * c;) \
  X(relu, 1, return a != a ? a : fmaxf(a, 0.F);) \
  X(threshold_backward, 3, return b <= c ? 0 : a;) \
  X(leaky_relu, 2, return a > 0 ? a : a * b;) \
  X(leaky_relu_backward, 3, return b > 0 ? a : a * c;) \
  X(hardtanh_backward, 4, return b <= c || b >= d ? 0 : a;) \
  X(elu, 4, return a > 0 ? a * c : expm1f(a * d) * (b * c);) \
  X(sigmoid, 1, return 1 / (1 + expf(-a));) \
  X(sigmoid_backward, 2, return narrow(a * narrow(1 - b, type), type) * b;) \
  X(tanh_backward, 2, \
    return type == Type::f32 ? a * fmaf(-b, b, 1) : a * narrow(1 - narrow(b * b, type), type);) \
  X(silu, 1, return a / (1 + expf(-a));) \
  X(silu_backward, 2, const float s = 1 / (1 + expf(-b)); return a * s * fmaf(b, 1 - s, 1);) \
  X(mish, 1, return a * tanhf(log1pf(expf(a)));) \
  X(softplus, 3, return a * b > c ? a : log1pf(expf(a * b)) / b;) \
  X(softplus_backward, 4, const float z = expf(b * c); return b * c > d ? a : a * z / (z + 1);) \
  X(hardsigmoid, 1, const float s = a + 3; return (s < 0 ? 0 : s > 6 ? 6 : s) * (1.F / 6);) \
  X(hardswish, 1, const float s = a + 3; return a * (s < 0 ? 0 : s > 6 ? 6 : s) * (1.F / 6);) \
  X(gelu, 1, return a * 0.5F * (1 + erff(a * 0.70710678F));) \
  X(gelu_backward, 2, \
    const float below = 0.5F * (1 + erff(b * 0.70710678F)); \
    return a * (below + b * (expf(-0.5F * b * b) * 0.39894228F));) \
  X(tanh_gelu, 1, return 0.5F * a * (1 + tanhf(0.79788456F * fmaf(0.044715F, a * a * a, a)));) \
  X(tanh_gelu_backward, 2, \
    const float t = tanhf(0.79788456F * fmaf(0.044715F, b * b * b, b)); \
    const float slope = 0.79788456F * fmaf(3 * 0.044715F, b * b, 1); \
    return a * fmaf(0.5F, 1 + t, 0.5F * b * fmaf(-t, t, 1) * slope);)
// clang-format on

namespace dropcast::codegen {

#define DROPCAST_NAME(name, ...) name,
enum class Op : uint8_t {
  DROPCAST_FORMULAS(DROPCAST_NAME)
  // These have no formula. Their operands:
  load,         // a buffer
  number,       // a word
  draw,         // a buffer that gives each element's place, and the first word of a `Draws`
  is_before,    // a dimension, and a word to compare the coordinate along it with
  row_sum,      // a result, and the factor of its sum
  row_max,      // the same for its largest element, of which NaN is none
  store,        // a buffer, and a result
  band_sum,     // a buffer for the sums of the tape's `Bands`, and a result
  band_max,     // the same for their largest finite magnitudes
  gather,       // a table's buffer, a buffer of indices, and the first word of its `Rows`
  segment_sum,  // as `band_sum`; then the first of the three buffers, and of the words, of
                // `Segments`
};
#undef DROPCAST_NAME

constexpr int kFormulaCount = static_cast<int>(Op::load);

#define DROPCAST_COUNT(name, operands, ...) operands,
inline constexpr std::array kOperandCounts{DROPCAST_FORMULAS(DROPCAST_COUNT)};
#undef DROPCAST_COUNT

constexpr int operand_count(Op formula) {
  return kOperandCounts.at(static_cast<size_t>(formula));
}

#define DROPCAST_TEXT(name, ...) #name,
inline constexpr std::array kNames{DROPCAST_FORMULAS(DROPCAST_TEXT) "load",
                                   "number",
                                   "draw",
                                   "is_before",
                                   "row_sum",
                                   "row_max",
                                   "store",
                                   "band_sum",
                                   "band_max",
                                   "gather",
                                   "segment_sum"};
#undef DROPCAST_TEXT
static_assert(kNames.size() == static_cast<size_t>(Op::segment_sum) + 1);

constexpr const char* name_of(Op op) {
  return kNames.at(static_cast<size_t>(op));
}

}  // namespace dropcast::codegen
