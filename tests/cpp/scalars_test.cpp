#include "policies/scalars.h"

#include <cmath>
#include <limits>
#include <random>

#include "tests/cpp/catch.h"

using dropcast::Dtype;

namespace {

double rounded(double value, Dtype dtype) {
  const auto narrow = static_cast<float>(value);
  return dtype == Dtype::Half ? float{c10::Half(narrow)} : float{c10::BFloat16(narrow)};
}

}  // namespace

TEST_CASE("the usual constants fit or do not") {
  REQUIRE(dropcast::fits(-1e9, Dtype::BFloat16));
  REQUIRE_FALSE(dropcast::fits(-1e9, Dtype::Half));
  REQUIRE_FALSE(dropcast::fits(std::numeric_limits<float>::lowest(), Dtype::BFloat16));
  REQUIRE_FALSE(dropcast::fits(1e-8, Dtype::Half));
  REQUIRE_FALSE(dropcast::fits(1 - 1e-6, Dtype::BFloat16));
  for (const double value : {0.0, 1.0, -0.5, -std::numeric_limits<double>::infinity()}) {
    REQUIRE(dropcast::fits(value, Dtype::Half));
  }
}

TEST_CASE("a fitted number stays finite, and on its side of 0 and 1") {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> exponent(-37, 38);
  for (int round = 0; round < 2000; ++round) {
    const double size = std::pow(10.0, exponent(random));
    const double near_one =
        1 + std::pow(10.0, -1 - std::abs(exponent(random)) / 7) * (round % 2 - 0.5);
    for (const Dtype dtype : {Dtype::Half, Dtype::BFloat16}) {
      for (const double value : {size, -size, near_one}) {
        const double stored = rounded(dropcast::nearest_fitting(value, dtype), dtype);
        REQUIRE(std::isfinite(stored));
        REQUIRE(stored * value > 0);
        REQUIRE((std::abs(stored) - 1) * (std::abs(value) - 1) > 0);
      }
    }
  }
}
