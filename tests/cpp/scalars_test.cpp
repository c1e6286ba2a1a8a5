#include "policies/scalars.h"

#include <cmath>
#include <limits>
#include <random>

#include "dispatcher/torch/float_limits.h"
#include "tests/cpp/catch.h"

using dropcast::Dtype;

namespace {

double rounded(double value, Dtype dtype) {
  const auto narrow = static_cast<float>(value);
  return dtype == Dtype::Half ? float{c10::Half(narrow)} : float{c10::BFloat16(narrow)};
}

}  // namespace

TEST_CASE("the usual constants overflow or do not") {
  REQUIRE_FALSE(dropcast::overflows(-1e9, Dtype::BFloat16));
  REQUIRE(dropcast::overflows(-1e9, Dtype::Half));
  REQUIRE(dropcast::overflows(std::numeric_limits<float>::lowest(), Dtype::BFloat16));
  for (const double value : {0.0, 1e-8, 65504.0, -std::numeric_limits<double>::infinity()}) {
    REQUIRE_FALSE(dropcast::overflows(value, Dtype::Half));
  }
}

TEST_CASE("a saturated number stays finite, and changes only if it must") {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> exponent(-3, 39);
  for (int round = 0; round < 2000; ++round) {
    const double value = std::pow(10.0, exponent(random)) * (round % 2 - 0.5);
    for (const Dtype dtype : {Dtype::Half, Dtype::BFloat16}) {
      const double saturated = dropcast::saturated(value, dtype);
      REQUIRE(std::isfinite(rounded(saturated, dtype)));
      REQUIRE(saturated * value > 0);
      REQUIRE((saturated == value) != dropcast::overflows(value, dtype));
    }
  }
}
