#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>

#include <cmath>
#include <limits>

#include "dispatcher/precision/gradient_scale.h"
#include "dispatcher/precision/keep_finite.h"
#include "tests/cpp/devices.h"

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// By the kernel where there is one.
bool overflows(const dropcast::LayerTensors& layer) {
  const auto flag = dropcast::DeviceFlag::make(layer.operands[0].device());
  if (!flag) return dropcast::keep_finite(layer);
  dropcast::keep_finite(layer, *flag);
  static_cast<void>(layer.operands[0].cpu());
  return flag->is_raised();
}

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

TEST_CASE("a large result is clipped only if the operands are finite") {
  for (const c10::Device device : test_devices()) {
    for (const int64_t length : {5, 4096, 3'000'001}) {
      const auto halves = [&] { return at::randn({length}, device).to(at::kHalf); };
      const at::Tensor weight = at::randn({length}, device);
      const at::Tensor cast = halves();
      const at::Tensor result = halves().slice(0, length % 2);
      const dropcast::LayerTensors layer{{cast, weight}, {cast}, {result}};
      REQUIRE_FALSE(overflows(layer));

      const at::Tensor before = result.slice(0, 0, -1).clone();
      for (const float value : {-kInfinity, 65504.F, 16384.F, -16376.F}) {
        result[-1].fill_(value);
        REQUIRE(overflows(layer) == (value != -16376));
        REQUIRE(result[-1].item<float>() == std::copysign(16376.F, value));
        REQUIRE(result.slice(0, 0, -1).equal(before));
      }

      result[-1].fill_(kInfinity);
      weight[-1].fill_(kInfinity);
      REQUIRE_FALSE(overflows(layer));
      REQUIRE(result[-1].item<float>() == kInfinity);

      cast[length / 2].fill_(65504);
      REQUIRE(overflows(layer));
    }
  }
}
