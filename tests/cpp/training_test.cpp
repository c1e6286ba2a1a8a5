#include <ATen/ops/linear.h>
#include <ATen/ops/randn.h>
#include <dropcast.h>

#include "tests/cpp/devices.h"

TEST_CASE("a C++ job's fp16 gradients are true, however small or large") {
  for (const c10::Device device : test_devices()) {
    const at::Tensor x = at::randn({32, 16}, device);
    const at::Tensor weight = at::randn({16, 16}, device).requires_grad_();
    const auto gradient = [&](double factor) {
      weight.mutable_grad().reset();
      at::linear(x, weight).square().mean().mul(factor).backward();
      return weight.grad().div(factor);
    };
    const at::Tensor exact = gradient(1);
    dropcast::enable("fp16", device.is_cuda() ? "cuda" : "cpu");
    for (const double factor : {1e-30, 1.0, 1e30}) {
      const auto error = gradient(factor).dist(exact).div(exact.norm()).item<float>();
      REQUIRE((error > 0 && error < 0.01));
    }
    dropcast::disable();
  }
}
