#include "dispatcher/launch/cublas.h"

#include <ATen/Context.h>
#include <ATen/ops/randint.h>

#include <random>

#include "tests/cpp/devices.h"

namespace dropcast {
namespace {

// Small whole numbers, so that every order of summing gives the same bits.
at::Tensor whole_numbers(at::IntArrayRef sizes, c10::ScalarType dtype) {
  return at::randint(-1, 2, sizes, at::device(c10::kCUDA).dtype(dtype));
}

}  // namespace

TEST_CASE("a planned product is right for any strides, and again with other data") {
  if (!has_gpu()) return;
  std::mt19937 random(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto one_of = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int trial = 0; trial < 60; ++trial) {
    const c10::ScalarType dtype = trial % 2 == 0 ? c10::kBFloat16 : c10::kHalf;
    const int64_t height = one_of({2, 16, 77});
    const int64_t inner = one_of({3, 64, 200});
    const int64_t width = one_of({5, 8, 136});
    const int64_t margin = one_of({0, 8});
    const auto matrix = [&](int64_t rows, int64_t columns, bool is_transposed) {
      if (is_transposed) std::swap(rows, columns);
      const at::Tensor stored = whole_numbers({rows, margin + columns}, dtype).slice(1, margin);
      return is_transposed ? stored.t() : stored;
    };
    const int64_t kind = one_of({0, 1, 2});
    const int64_t turns = one_of({0, 1, 2, 3});
    for (int use = 0; use < 2; ++use) {
      const at::Tensor left = matrix(height, inner, turns % 2 == 1);
      const at::Tensor right = matrix(inner, width, turns / 2 == 1);
      const at::Tensor bias = kind == 0 ? whole_numbers({width}, dtype) : at::Tensor();
      const at::Tensor got = planned_product(left, right, bias, kind == 1 ? c10::kFloat : dtype);
      const at::Tensor want = left.to(c10::kDouble).mm(right.to(c10::kDouble));
      REQUIRE(got.defined());
      REQUIRE(got.to(c10::kDouble).equal(bias.defined() ? want + bias : want));
    }
  }
}

TEST_CASE("products that cuBLASLt does not suit, or that the job has set it up for, go to ATen") {
  if (!has_gpu()) return;
  const at::Tensor square = whole_numbers({16, 16}, c10::kBFloat16);
  const auto is_planned = [&](const at::Tensor& left) {
    return planned_product(left, square, {}, c10::kBFloat16).defined();
  };
  REQUIRE(is_planned(square));
  REQUIRE_FALSE(is_planned(square[0].expand({16, 16})));
  REQUIRE_FALSE(is_planned(square.flatten().slice(0, 1, 33).view({2, 16})));
  at::globalContext().setAllowBF16ReductionCuBLAS(false);
  const bool ignores_the_setting = is_planned(square);
  at::globalContext().setAllowBF16ReductionCuBLAS(true);
  REQUIRE_FALSE(ignores_the_setting);
}

}  // namespace dropcast
