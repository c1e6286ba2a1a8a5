#include "policies/scalars.h"

#include <cmath>

namespace dropcast {
namespace {

double largest_in(Dtype short_dtype) {
  return short_dtype == Dtype::Half ? 65504.0 : 0x1.FEp127;
}

}  // namespace

bool overflows(double value, Dtype short_dtype) {
  return std::isfinite(value) && std::abs(value) > largest_in(short_dtype);
}

double saturated(double value, Dtype short_dtype) {
  return overflows(value, short_dtype) ? std::copysign(largest_in(short_dtype), value) : value;
}

}  // namespace dropcast
