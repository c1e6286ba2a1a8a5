#include "policies/promotion.h"

#include <ATen/core/Tensor.h>
#include <ATen/native/TypeProperties.h>
#include <ATen/ops/empty.h>

#include <array>
#include <random>

#include "tests/cpp/catch.h"

using dropcast::Dtype;

TEST_CASE("promotion agrees with torch.result_type on random calls") {
  constexpr std::array kDtypes{Dtype::Half, Dtype::BFloat16, Dtype::Float, Dtype::Double};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    dropcast::Promotion promotion;
    at::native::ResultTypeState reference;
    for (unsigned count = 1 + random() % 4; count > 0; --count) {
      const Dtype dtype = kDtypes.at(random() % kDtypes.size());
      const bool has_dimensions = random() % 2 == 0;
      promotion.add(dtype, has_dimensions);
      const at::Tensor tensor = has_dimensions ? at::empty({2}, dtype) : at::empty({}, dtype);
      reference = at::native::update_result_type_state(tensor, reference);
    }
    REQUIRE(promotion.result() == at::native::result_type(reference));
  }
}

TEST_CASE("other dtypes take no part in promotion") {
  dropcast::DtypeSet dtypes;
  for (const Dtype dtype : {Dtype::Long, Dtype::Float8_e4m3fn, Dtype::ComplexFloat, Dtype::Half}) {
    dtypes.add(dtype);
  }
  REQUIRE_FALSE(dtypes.mixed());
  REQUIRE(dtypes.promoted() == Dtype::Half);
}
