#include "policies/scalars.h"

#include <algorithm>
#include <cmath>

namespace dropcast {
namespace {

struct Format {
  double largest;
  double smallest_normal;
  double epsilon;  // the gap above 1; the gap below 1 is half of it
};

constexpr Format kHalf{65504.0, 0x1p-14, 0x1p-10};
constexpr Format kBFloat16{0x1.FEp127, 0x1p-126, 0x1p-7};

const Format& format_of(Dtype dtype) {
  return dtype == Dtype::Half ? kHalf : kBFloat16;
}

bool rounds_onto_one(double size, const Format& format) {
  return size != 1 && size >= 1 - format.epsilon / 4 && size <= 1 + format.epsilon / 2;
}

}  // namespace

bool overflows(double value, Dtype short_dtype) {
  return std::isfinite(value) && std::abs(value) > format_of(short_dtype).largest;
}

bool fits(double value, Dtype short_dtype) {
  const Format& format = format_of(short_dtype);
  const double size = std::abs(value);
  const bool tiny = size > 0 && size < format.smallest_normal;
  return !overflows(value, short_dtype) && !tiny && !rounds_onto_one(size, format);
}

double nearest_fitting(double value, Dtype short_dtype) {
  if (fits(value, short_dtype)) return value;
  const Format& format = format_of(short_dtype);
  const double size = std::abs(value);
  if (rounds_onto_one(size, format)) {
    return std::copysign(size < 1 ? 1 - format.epsilon / 2 : 1 + format.epsilon, value);
  }
  const double smallest = format.smallest_normal * format.epsilon;
  return std::copysign(std::clamp(size, smallest, format.largest), value);
}

bool tells_apart(double largest, double step, Dtype short_dtype) {
  return largest * format_of(short_dtype).epsilon <= 2 * step;
}

bool is_wide_addend(double value) {
  constexpr double kLargestShortOffset = 8;
  return value == 0 || std::abs(value) > kLargestShortOffset;
}

}  // namespace dropcast
