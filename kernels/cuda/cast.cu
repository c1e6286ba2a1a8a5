#include "kernels/cuda/cast.h"
#include "kernels/cuda/spans.h"

namespace dropcast {
namespace {

struct Limit {
  static constexpr bool kMayOnlyRead = false;
  bool saturate;

  __device__ float operator()(float value, float largest) const {
    const bool too_large = saturate && fabsf(value) > largest && !isinf(value);
    return too_large ? copysignf(largest, value) : value;
  }
};

struct Unscale {
  static constexpr bool kMayOnlyRead = true;
  Unscaling how;

  __device__ float operator()(float value, float largest) const {
    const float result = value * how.factor;
    // Threads that race here all write the same.
    if (!(fabsf(result) <= largest)) *how.flag = 1.0F;
    return result;
  }
};

}  // namespace

LaunchResult launch_casts(const CastSpan* spans, size_t count, Element from, Element to,
                          Overflow overflow, void* stream) {
  return spans::launch(spans, count, from, to, Limit{overflow == Overflow::saturate}, stream);
}

LaunchResult launch_unscaling(const CastSpan* spans, size_t count, Element from, Element to,
                              Unscaling how, void* stream) {
  return spans::launch(spans, count, from, to, Unscale{how}, stream);
}

}  // namespace dropcast
