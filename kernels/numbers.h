// Conversions between fp32 and the shorter formats, for all kernels and for the interpreter. They
// round to nearest, ties to even. A card that has an instruction for one uses it. Older cards and
// the host compute the same bits.
#pragma once

#include "kernels/integers.h"

#ifndef __CUDA_ARCH__
#include <bit>
#endif

namespace dropcast {

constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kInfinityBits = 0x7F800000;

inline uint32_t bits_of(float value) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(value);
#else
  return std::bit_cast<uint32_t>(value);
#endif
}

inline float float_of(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  return std::bit_cast<float>(bits);
#endif
}

// The bits of `value` in a format of `kBits` whose exponent is narrower than fp32's. Magnitudes
// stop at the bits `kLargest`, and a NaN has every bit set but the sign.
template <int kBits, int kMantissaBits, uint32_t kLargest>
uint32_t round_in_software(float value) {
  constexpr uint32_t kBias = (1U << (kBits - kMantissaBits - 2)) - 1;
  constexpr uint32_t kDropped = 23 - kMantissaBits;
  constexpr uint32_t kShiftOfBias = (127 - kBias) << 23U;
  constexpr uint32_t kLeastNormal = kShiftOfBias + (1U << 23U);
  // Its last place is the format's least number, so adding it rounds a subnormal.
  constexpr uint32_t kRounder = kLeastNormal + (kDropped << 23U);
  const uint32_t size = bits_of(value) & ~kSignBit;
  if (size > kInfinityBits) return (1U << (kBits - 1)) - 1;
  const uint32_t under_half = (1U << (kDropped - 1)) - 1;
  const uint32_t rounded =
      size < kLeastNormal
          ? bits_of(float_of(size) + float_of(kRounder)) - kRounder
          : (size - kShiftOfBias + under_half + (size >> kDropped & 1U)) >> kDropped;
  return (bits_of(value) & kSignBit) >> (32 - kBits) | (rounded < kLargest ? rounded : kLargest);
}

inline uint16_t to_f16(float value) {
#ifdef __CUDA_ARCH__
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  return round_in_software<16, 10, 0x7C00>(value);
#endif
}

inline float from_f16(uint16_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  const uint32_t size = bits & 0x7FFFU;
  const uint32_t wide = size < 0x400    ? bits_of(static_cast<float>(size) * 0x1p-24F)
                        : size < 0x7C00 ? (size << 13U) + ((127U - 15) << 23U)
                                        : size << 13U | kInfinityBits;
  return float_of((bits & 0x8000U) << 16U | wide);
#endif
}

inline float from_bf16(uint16_t bits) {
  return float_of(uint32_t{bits} << 16U);
}

// Each of these puts `low` at the lower address.

inline uint32_t to_f16_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return to_f16(low) | uint32_t{to_f16(high)} << 16U;
#endif
}

inline uint32_t to_bf16_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto in_high_half = [](float value) {
    const uint32_t bits = bits_of(value);
    return (value != value ? 0x7FFF0000 : bits + 0x7FFF + (bits >> 16U & 1U)) & 0xFFFF0000;
  };
  return in_high_half(low) >> 16U | in_high_half(high);
#endif
}

enum class Fp8Format : uint8_t { e4m3, e5m2 };

// What is too large, Inf included, becomes the format's largest finite number.
template <Fp8Format kFormat>
uint16_t to_fp8_pair(float low, float high) {
#if __CUDA_ARCH__ >= 890
  uint16_t pair;
  if constexpr (kFormat == Fp8Format::e4m3) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  const auto byte_of = [](float value) {
    return kFormat == Fp8Format::e4m3 ? round_in_software<8, 3, 0x7E>(value)
                                      : round_in_software<8, 2, 0x7B>(value);
  };
  return byte_of(low) | byte_of(high) << 8U;
#endif
}

}  // namespace dropcast
