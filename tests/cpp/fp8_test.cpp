#include "dispatcher/tensors/fp8.h"

#include <ATen/ops/randn.h>

#include <limits>

#include "policies/fp8.h"
#include "policies/settings/user_rules.h"
#include "tests/cpp/devices.h"

using dropcast::dequantised;
using dropcast::Fp8Kind;
using dropcast::Fp8Pair;
using dropcast::quantise;

TEST_CASE("FP8 pays only for wide layers with many rows") {
  REQUIRE(dropcast::fp8_pays({4096, 2048, 5632}));
  REQUIRE(dropcast::fp8_pays({16384, 4096, 4096}));
  REQUIRE_FALSE(dropcast::fp8_pays({8192, 768, 3072}));
  REQUIRE_FALSE(dropcast::fp8_pays({32, 8192, 28672}));
  REQUIRE_FALSE(dropcast::fp8_pays({1 << 20, 4096, 64}));
}

TEST_CASE("fp8 and bf16 are rules for layers") {
  const auto rules = dropcast::UserRules::parse("Linear = FP8\nmm='bf16'", "test");
  REQUIRE(rules.asks_for_fp8());
  REQUIRE(rules.recipe_for({"aten", "linear", ""}) == dropcast::Recipe::fp8);
  REQUIRE(rules.recipe_for({"aten", "mm", ""}) == dropcast::Recipe::bf16);
  REQUIRE(rules.recipe_for({"aten", "addmm", ""}) == dropcast::Recipe::automatic);
  REQUIRE_THROWS_AS(dropcast::UserRules::parse("conv2d=fp8", "test"), std::invalid_argument);
}

TEST_CASE("both layouts hold what ATen's cast gives at the largest factor that fits") {
  const Fp8Kind kind = GENERATE(Fp8Kind::activation, Fp8Kind::weight, Fp8Kind::gradient);
  const bool is_gradient = kind == Fp8Kind::gradient;
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kBFloat16);
  const auto [rows, width] = GENERATE(std::pair(1, 16), std::pair(37, 80), std::pair(1100, 1040));
  const double size = GENERATE(1e-20, 1.0, 1e20);
  for (const c10::Device device : test_devices()) {
    if (!dropcast::has_fp8(device)) continue;
    const at::Tensor values = at::randn({rows, width}, device).mul(size).to(dtype);
    const float room = (is_gradient ? 57344.0F : 448.0F) / values.abs().max().item<float>();
    const float factor = kind == Fp8Kind::weight
                             ? room
                             : static_cast<float>(std::exp2(std::floor(std::log2(double{room}))));
    const at::Tensor want = values.to(at::kFloat)
                                .mul(factor)
                                .to(is_gradient ? at::kFloat8_e5m2 : at::kFloat8_e4m3fn)
                                .to(at::kFloat)
                                .mul(1 / factor);
    const Fp8Pair pair = quantise(values, {true, true, kind});
    const at::Tensor turned = dequantised(pair.transposed);
    REQUIRE(dequantised(pair.straight).equal(want));
    REQUIRE(turned.size(1) % 16 == 0);
    REQUIRE(turned.slice(1, 0, rows).equal(want.t()));
    REQUIRE_FALSE(turned.slice(1, rows).any().item<bool>());
  }
}

TEST_CASE("an Inf spoils only its own place, and zeros stay zeros") {
  for (const c10::Device device : test_devices()) {
    if (!dropcast::has_fp8(device)) continue;
    const at::Tensor values = at::randn({20, 32}, device).sign();
    values[3][4].fill_(std::numeric_limits<float>::infinity());
    const at::Tensor got = dequantised(quantise(values, {.straight = true}).straight);
    REQUIRE(got.isnan().equal(values.isinf()));
    REQUIRE(got.nan_to_num(0).equal(values.nan_to_num(0, 0)));
    values.zero_();
    REQUIRE(dequantised(quantise(values, {.straight = true}).straight).equal(values));
  }
}
