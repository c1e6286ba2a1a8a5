#include "dispatcher/tensors/cast.h"

#include <ATen/ops/full.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>

#include <limits>
#include <random>

#include "dispatcher/launch/cast_spans.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/device.h"
#include "tests/cpp/devices.h"

using namespace dropcast;

namespace {

bool identical(const at::Tensor& got, const at::Tensor& want) {
  return got.scalar_type() == want.scalar_type() &&
         got.isclose(want, 0, 0, /*equal_nan=*/true).all().item<bool>();
}

// Every exponent, and so overflow, subnormals and NaNs.
at::Tensor random_bits(int64_t size, c10::ScalarType dtype, c10::Device device) {
  const int64_t bytes = size * static_cast<int64_t>(c10::elementSize(dtype));
  return at::randint(256, {bytes}, at::device(device).dtype(at::kByte)).view(dtype);
}

}  // namespace

TEST_CASE("a span can be matrices that are transposed as they are cast") {
  std::mt19937 random(7);
  for (const c10::Device device : test_devices()) {
    std::vector<at::Tensor> sources;
    std::vector<at::Tensor> targets;
    std::vector<CastSpan> spans;
    for (int made = 0; made < 100; ++made) {
      const auto rows = static_cast<int32_t>(1 + random() % (made % 10 == 0 ? 2000 : 40));
      const auto columns = static_cast<int32_t>(1 + random() % 49);
      const auto count = static_cast<int64_t>(1 + random() % 9);
      const at::Tensor& source = sources.emplace_back(at::randn({count, rows, columns}, device));
      const at::Tensor& target = targets.emplace_back(
          at::empty({count, columns, rows}, source.options().dtype(at::kBFloat16)));
      spans.push_back({source.data_ptr(), target.data_ptr(), source.numel(), {rows, columns}});
    }
    cast_spans(spans, device, at::kFloat, at::kBFloat16);
    for (size_t i = 0; i < sources.size(); ++i) {
      REQUIRE(identical(targets[i], sources[i].mT().to(at::kBFloat16)));
    }
  }
}

TEST_CASE("spans of any size and alignment are cast as ATen casts, and nothing else is touched") {
  constexpr int64_t kSize = 1 << 20;
  std::mt19937 random(5);
  for (const c10::Device device : test_devices()) {
    for (const c10::ScalarType from : {at::kFloat, at::kBFloat16, at::kHalf}) {
      for (const c10::ScalarType to : {at::kFloat, at::kBFloat16, at::kHalf}) {
        const at::Tensor source = random_bits(kSize, from, device);
        const at::Tensor got = at::full({kSize}, 7, source.options().dtype(to));
        const at::Tensor want = got.clone();
        std::vector<CastSpan> spans;
        for (int64_t start = 0; spans.size() < 4 * 96 - 20;) {
          const auto size = static_cast<int64_t>(random() % (spans.size() % 8 == 0 ? 20'000 : 9));
          const auto shift = static_cast<int64_t>(random() % 2);
          const at::Tensor piece = source.narrow(0, start + shift, size);
          spans.push_back({piece.data_ptr(), got.narrow(0, start, size).data_ptr(), size});
          want.narrow(0, start, size).copy_(piece);
          start += size + 1 + static_cast<int64_t>(random() % 4);
        }
        const int64_t launches = cuda_kernel_launches();
        cast_spans(spans, device, from, to);
        REQUIRE(identical(got, want));
        const bool on_kernel = info_of(device).multiprocessors > 0;
        REQUIRE(cuda_kernel_launches() - launches == (on_kernel ? 4 : 0));
      }
    }
  }
}

TEST_CASE("a saturating cast keeps finite values finite and infinities infinite") {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const c10::Device device : test_devices()) {
    const at::Tensor mask = at::tensor({-1e9F, 1e9F, -kInfinity, 0.5F}).to(device);
    const at::Tensor want = at::tensor({-65504.F, 65504.F, -kInfinity, 0.5F}).to(device, at::kHalf);
    REQUIRE(identical(cast(mask, at::kHalf, Overflow::saturate), want));
  }
}

TEST_CASE("casts keep any layout, and pass gradients back in the source's dtype") {
  for (const c10::Device device : test_devices()) {
    const at::Tensor base = at::randn({6, 5, 4}, device).requires_grad_();
    for (const at::Tensor& tensor : {base, base.permute({2, 0, 1}), base.slice(1, 0, 5, 2), base[1],
                                     base[0][0][0], base.narrow(0, 0, 0)}) {
      const at::Tensor copy = cast(tensor, at::kBFloat16);
      REQUIRE(identical(copy, tensor.to(at::kBFloat16)));
      base.mutable_grad().reset();
      copy.sum().backward();
      REQUIRE(base.grad().scalar_type() == at::kFloat);
      REQUIRE(base.grad().sum().item<int64_t>() == tensor.numel());
    }
  }
}

TEST_CASE("the CUDA kernel reaches past 2^31 elements") {
  constexpr int64_t kSize = (int64_t{1} << 31) + 4099;
  const c10::Device gpu(c10::kCUDA, 0);
  if (!has_gpu()) return;
  const at::Tensor tail = at::randn({9000}, gpu).to(at::kHalf);
  if (memory_bytes(gpu) < 6 * kSize) {
    WARN("skipped: the GPU is too small");
    return;
  }
  const at::Tensor source = at::full({kSize}, 1, tail.options());
  source.slice(0, -9000).copy_(tail);
  const at::Tensor copy = cast(source, at::kBFloat16);
  REQUIRE(identical(copy.slice(0, -9000), tail.to(at::kBFloat16)));
  REQUIRE(copy.slice(0, 0, -9000).min().item<float>() == 1);
}
