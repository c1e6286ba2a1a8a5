#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>

#include <cmath>
#include <limits>

#include "dispatcher/precision/scale.h"
#include "tests/cpp/devices.h"

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

}  // namespace

TEST_CASE("a gradient's factor is the largest power of two that leaves room for its gain") {
  for (const c10::Device device : test_devices()) {
    for (const double size : {1e-33, 1e-7, 1.0, 1e3, 1e30}) {
      for (const int64_t length : {3, 1001, 3'000'001}) {
        const at::Tensor gradient = at::randn({length + 1}, device).mul(size).slice(0, length % 2);
        const double norm = gradient.slice(0, 1).to(at::kDouble).norm().item<double>();
        gradient[0].fill_(kInfinity);
        const dropcast::Gain gain{1024, at::full({}, 5000.0, device)};
        const auto scale = dropcast::scale_for(gradient, gain, std::nullopt);
        const auto factor = scale.factor.item<double>();
        REQUIRE(factor == std::exp2(std::floor(std::log2(32768 / (norm * 5000)))));
        REQUIRE(factor * scale.inverse.item<double>() == 1);
      }
    }
    const auto factor_of = [&](double value, std::optional<double> most) {
      const at::Tensor gradient = at::full({4}, value, device);
      return dropcast::scale_for(gradient, {1024, {}}, most).factor.item<double>();
    };
    REQUIRE(factor_of(0, std::nullopt) == 1);
    REQUIRE(factor_of(1e-9, 100) == 64);
  }
}

TEST_CASE("the factor leaves room for the largest operand, of any dtype") {
  for (const c10::Device device : test_devices()) {
    for (const auto dtype : {at::kFloat, at::kHalf, at::kBFloat16}) {
      const at::Tensor small = at::randn({100}, device);
      const at::Tensor large = at::full({90'001}, 20.0, device).to(dtype);  // a norm of 6,000
      const at::Tensor gain = dropcast::bound_on_norms({small, large});
      const at::Tensor gradient = at::full({4}, 0.5, device);
      const auto scale = dropcast::scale_for(gradient, {1024, gain}, std::nullopt);
      REQUIRE(scale.factor.item<double>() == 4);
    }
  }
}
