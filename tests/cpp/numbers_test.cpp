// The conversions that older cards and the host do in software.
#include "kernels/numbers.h"

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
#include <c10/util/Half.h>

#include <algorithm>
#include <cmath>

#include "tests/cpp/catch.h"

namespace dropcast {
namespace {

// Counts the floats that `agrees` refuses, among those on and beside every tie of these formats.
template <typename Predicate>
int disagreements(Predicate agrees) {
  int count = 0;
  for (uint32_t high = 0; high < 1U << 20U; ++high) {
    for (const uint32_t low : {0U, 1U, 0xFFFU}) {
      const float value = float_of(high << 12U | low);
      if (!std::isnan(value) && !agrees(value)) ++count;
    }
  }
  return count;
}

}  // namespace

TEST_CASE("fp16 and bf16 are rounded as c10 rounds them") {
  REQUIRE(disagreements([](float x) { return to_f16(x) == c10::Half(x).x; }) == 0);
  REQUIRE(disagreements([](float x) { return to_bf16_pair(x, 0) == c10::BFloat16(x).x; }) == 0);
  REQUIRE(to_f16_pair(NAN, -2) == 0xC0007FFF);
  REQUIRE(to_bf16_pair(-NAN, 1) == 0x3F807FFF);
}

TEST_CASE("every fp16 number is widened as c10 widens it") {
  int wrong = 0;
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const float want = c10::Half(bits, c10::Half::from_bits());
    const float got = from_f16(bits);
    if (std::isnan(want) ? !std::isnan(got) : bits_of(got) != bits_of(want)) ++wrong;
  }
  REQUIRE(wrong == 0);
}

TEST_CASE("FP8 is rounded as c10 rounds it, but saturates") {
  REQUIRE(disagreements([](float x) {
            const c10::Float8_e4m3fn want(std::clamp(x, -448.F, 448.F));
            return to_fp8_pair<Fp8Format::e4m3>(x, 0) == want.x;
          }) == 0);
  REQUIRE(disagreements([](float x) {
            const c10::Float8_e5m2 want(std::clamp(x, -57344.F, 57344.F));
            return to_fp8_pair<Fp8Format::e5m2>(x, 0) == want.x;
          }) == 0);
  REQUIRE(to_fp8_pair<Fp8Format::e4m3>(1, NAN) == 0x7F38);
  REQUIRE(to_fp8_pair<Fp8Format::e5m2>(NAN, 1) == 0x3C7F);
}

}  // namespace dropcast
