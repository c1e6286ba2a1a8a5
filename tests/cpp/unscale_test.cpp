#include "dispatcher/precision/unscale.h"

#include <ATen/ops/randn.h>

#include <limits>

#include "tests/cpp/devices.h"

namespace {

// More than one launch takes, with odd sizes, misaligned starts and an empty one.
std::vector<at::Tensor> ragged_gradients(c10::Device device, c10::ScalarType dtype) {
  std::vector<at::Tensor> gradients{at::Tensor()};
  for (int64_t i = 0; i < 140; ++i) {
    gradients.push_back(at::randn({i * 67 + 1}, device).mul(100).to(dtype).slice(0, i % 3 + 1));
  }
  gradients.push_back(at::randn({8, 6}, device).to(dtype).slice(1, 0, 6, 2));
  return gradients;
}

}  // namespace

TEST_CASE("unscaling is exact, and finds just what is not finite") {
  using namespace dropcast;
  for (const c10::Device device : test_devices()) {
    for (const c10::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16}) {
      for (const int spoilt : {-1, 2, 139, 141}) {
        std::vector<at::Tensor> gradients = ragged_gradients(device, dtype);
        if (spoilt >= 0) {
          using Limits = std::numeric_limits<float>;
          gradients[spoilt][-1].fill_(spoilt == 2 ? Limits::quiet_NaN() : -Limits::infinity());
        }
        const std::vector<at::Tensor> scaled = gradients;
        const std::vector dtypes(gradients.size(), at::kFloat);
        REQUIRE(unscale(gradients, dtypes, 0x1p-16) == (spoilt >= 0));
        REQUIRE_FALSE(gradients[0].defined());
        for (size_t i = 1; i < gradients.size(); ++i) {
          const at::Tensor exact = scaled[i].to(at::kDouble).div(65536).nan_to_num(7, 7, 7);
          REQUIRE(gradients[i].to(at::kDouble).nan_to_num(7, 7, 7).equal(exact));
        }
      }
    }
  }
}
