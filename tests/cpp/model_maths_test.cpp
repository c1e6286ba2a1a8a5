#include "policies/model_maths.h"

#include "policies/einsum.h"
#include "tests/cpp/catch.h"

namespace {

using dropcast::Factor;
using dropcast::is_model_product;
using dropcast::Lineage;
using Summed = std::vector<std::vector<int64_t>>;

constexpr Factor kData{.dimensions = 2, .width = 64};
constexpr Factor kWeight{
    .dimensions = 2, .width = 64, .lineage = Lineage::weights, .is_layer = true};

}  // namespace

TEST_CASE("a layer's weight makes a product model maths, unless it is narrow or all weights") {
  REQUIRE(is_model_product({kData, kWeight, 64}));
  REQUIRE_FALSE(is_model_product({kData, kWeight, 8}));
  REQUIRE_FALSE(is_model_product({kWeight, kWeight, 64}));
  REQUIRE_FALSE(is_model_product({kData, kWeight, 64, /*is_gram=*/true}));
  REQUIRE_FALSE(is_model_product({kData, kData, 64}));
}

TEST_CASE("the number of keys does not decide whether attention's values are lowered") {
  for (const int64_t keys : {1, 15, 16, 4096}) {
    for (const Lineage lineage : {Lineage::data, Lineage::activation, Lineage::layer}) {
      const Factor weights{.dimensions = 4, .width = keys, .lineage = lineage};
      const Factor values{
          .dimensions = 4, .width = 64, .sums_over_width = false, .lineage = Lineage::layer};
      REQUIRE(is_model_product({weights, values, keys}));
    }
  }
}

TEST_CASE("einsum sums over the labels that operands share and the result lacks") {
  using dropcast::summed_by_einsum;
  REQUIRE(summed_by_einsum("bhid, bhjd -> bhij") == Summed{{3}, {3}});
  REQUIRE(summed_by_einsum("ij,jk") == Summed{{1}, {0}});
  REQUIRE(summed_by_einsum("...iD,D...k->...ik") == Summed{{-1}, {0}});
  REQUIRE(summed_by_einsum("i,j->") == Summed{{}, {}});
  REQUIRE(summed_by_einsum("").size() == 1);
}

TEST_CASE("an einsum that sums over one operand alone is told from a plain product") {
  REQUIRE(dropcast::sums_one_operand_alone("ij,kl->ik"));
  REQUIRE_FALSE(dropcast::sums_one_operand_alone("bij,bjk->bik"));
  REQUIRE_FALSE(dropcast::sums_one_operand_alone("ij,jk"));
}
