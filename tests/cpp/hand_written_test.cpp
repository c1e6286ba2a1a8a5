// The hand-written kernels, as far as they can be tested with no GPU.
#include <algorithm>
#include <map>
#include <vector>

#include "kernels/cuda/catalogue.h"
#include "kernels/cuda/launches.h"
#include "tests/cpp/nvrtc.h"

namespace dropcast::cuda {
namespace {

std::vector<std::string> names_of(const Launches& launches) {
  std::vector<std::string> names;
  for (const Launch& launch : launches.all()) names.push_back(launch.kernel->entry);
  return names;
}

}  // namespace

// Each instance takes the next architecture, and then each template fills its gaps. The next test
// does all of them, in four times as long.
TEST_CASE("NVRTC compiles every instance, and every template for each architecture") {
  if (!has_nvrtc()) return;
  std::map<std::string, std::vector<const Kernel*>> by_template;
  for (const Kernel& kernel : catalogue().all) {
    by_template[kernel.name.substr(0, kernel.name.find('<'))].push_back(&kernel);
  }
  REQUIRE(by_template.size() > 20);
  for (const auto& [name, instances] : by_template) {
    for (size_t i = 0; i < std::max(instances.size(), kTestedArchitectures.size()); ++i) {
      compiled(*instances[i % instances.size()],
               kTestedArchitectures[i % kTestedArchitectures.size()]);
    }
  }
}

TEST_CASE("NVRTC compiles every instance for each architecture", "[.][every-kernel]") {
  if (!has_nvrtc()) return;
  for (const Kernel& kernel : catalogue().all) {
    for (const int architecture : kTestedArchitectures) compiled(kernel, architecture);
  }
}

TEST_CASE("a kernel's source is whole, and has each file once") {
  const std::string source = catalogue().softmax(Element::bf16, Element::f32).source();
  REQUIRE_FALSE(mentions(source, "#include \""));
  REQUIRE(mentions(source, "softmax_rows<BFloat16, float>"));
  REQUIRE(mentions(source, "using uint16_t"));
  REQUIRE(source.find("using uint16_t") == source.rfind("using uint16_t"));
}

TEST_CASE("a task's launches follow its types and its size") {
  using Names = std::vector<std::string>;
  constexpr int kMultiprocessors = 100;
  ColumnSum sum{{64, 512}, {nullptr, Element::f16}, nullptr, nullptr};
  REQUIRE(names_of(launches_of(sum, kMultiprocessors)) ==
          Names{"sum_columns<Values<Half>, StoreSums>"});
  sum.shape.rows = 1 << 20;
  const Launches tall = launches_of(sum, kMultiprocessors);
  REQUIRE(names_of(tall).at(1) == "finish_columns<1, StoreSums>");
  REQUIRE(tall.all()[0].blocks == kMultiprocessors * kColumnBlocksPerMultiprocessor);

  RowNorm norm{};
  norm.shape = {int64_t{1} << 40, 768};
  norm.short_output.element = Element::bf16;
  REQUIRE_THROWS_AS(launches_of(norm, kMultiprocessors), std::runtime_error);
  norm.shape.rows = 8;
  REQUIRE(names_of(launches_of(norm, kMultiprocessors)) ==
          Names{"normalize_rows<float, BFloat16>"});
}

TEST_CASE("spans fill as few launches as they can, and empty ones need none") {
  const auto blocks_for = [](const std::vector<CastSpan>& all) {
    std::vector<uint32_t> blocks;
    std::span<const CastSpan> rest = all;
    for (Launch launch;
         take_launch(rest, Element::f32, Element::bf16, Overflow::infinity, launch);) {
      blocks.push_back(launch.blocks);
    }
    return blocks;
  };
  std::vector<CastSpan> spans(300, {nullptr, nullptr, 0});
  REQUIRE(blocks_for(spans).empty());
  for (int i = 0; i < 2 * (casts::kManySpans + 2); i += 2) spans[i].size = casts::kTile + 1;
  REQUIRE(blocks_for(spans) == std::vector<uint32_t>{2 * casts::kManySpans, 4});
}

}  // namespace dropcast::cuda
