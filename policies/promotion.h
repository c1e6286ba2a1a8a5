// Which floating dtype wins when several meet.
#pragma once

#include <c10/core/ScalarType.h>

#include <bit>
#include <cstdint>
#include <string_view>

namespace dropcast {

using Dtype = c10::ScalarType;

constexpr bool is_16bit(Dtype dtype) {
  return dtype == Dtype::Half || dtype == Dtype::BFloat16;
}

// The four dtypes that dropcast casts between. 8-bit floats are always the job's own business.
constexpr bool is_castable(Dtype dtype) {
  return is_16bit(dtype) || dtype == Dtype::Float || dtype == Dtype::Double;
}

constexpr Dtype widened(Dtype dtype) {
  return is_16bit(dtype) ? Dtype::Float : dtype;
}

// Of a castable dtype.
constexpr std::string_view name_of(Dtype dtype) {
  if (is_16bit(dtype)) return dtype == Dtype::Half ? "fp16" : "bf16";
  return dtype == Dtype::Float ? "fp32" : "fp64";
}

class DtypeSet {
 public:
  constexpr void add(Dtype dtype) { bits_ |= bit(dtype); }
  constexpr bool has(Dtype dtype) const { return (bits_ & bit(dtype)) != 0; }
  constexpr bool has_16bit() const { return has(Dtype::Half) || has(Dtype::BFloat16); }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool mixed() const { return std::popcount(bits_) > 1; }

  // Double wins over all, float over 16-bit, and fp16 with bf16 gives float.
  constexpr Dtype promoted() const {
    if (has(Dtype::Double)) return Dtype::Double;
    if (mixed() || !has_16bit()) return Dtype::Float;
    return has(Dtype::Half) ? Dtype::Half : Dtype::BFloat16;
  }

 private:
  static constexpr uint32_t bit(Dtype dtype) {
    return is_castable(dtype) ? uint32_t{1} << static_cast<unsigned>(dtype) : 0;
  }

  uint32_t bits_ = 0;
};

// Promotion over a call's tensors. As in torch.result_type, a 0-dim tensor counts only when no
// floating tensor has a dimension.
class Promotion {
 public:
  constexpr void add(Dtype dtype, bool has_dimensions) {
    all_.add(dtype);
    if (has_dimensions) dimensioned_.add(dtype);
  }
  constexpr const DtypeSet& all() const { return all_; }
  constexpr Dtype result() const { return (dimensioned_.empty() ? all_ : dimensioned_).promoted(); }

 private:
  DtypeSet all_;
  DtypeSet dimensioned_;
};

}  // namespace dropcast
