#include <dropcast.h>
#include <torch/optim/adam.h>

#include "tests/cpp/devices.h"

TEST_CASE("a C++ job's fp16 gradients are true, and its optimizer skips an overflow") {
  for (const c10::Device device : test_devices()) {
    const at::Tensor x = at::randn({32, 16}, device);
    const at::Tensor weight = at::randn({8, 16}, device).requires_grad_();
    torch::optim::Adam adam({weight});
    const auto backward = [&](double factor) {
      adam.zero_grad();
      at::Tensor loss = at::linear(x, weight).square().mean() * factor;
      loss.backward();
      return loss;
    };
    backward(0x1p-24);
    const at::Tensor exact = weight.grad();

    dropcast::enable("fp16", device.is_cuda() ? "cuda" : "cpu");
    backward(0x1p-24);
    REQUIRE(weight.grad().dist(exact).item<float>() < 0.01 * exact.norm().item<float>());
    adam.step();
    const at::Tensor before = weight.detach().clone();
    const auto& state = dynamic_cast<torch::optim::AdamParamState&>(*adam.state().begin()->second);

    backward(1e9);
    adam.step();
    torch::optim::Optimizer* volatile of_unknown_type = &adam;
    of_unknown_type->step([&] { return backward(1e9); });
    REQUIRE(weight.equal(before));
    REQUIRE(state.step() == 1);

    backward(0.01);
    adam.step();
    dropcast::disable();
    REQUIRE(state.step() == 2);
    REQUIRE_FALSE(weight.equal(before));
  }
}
