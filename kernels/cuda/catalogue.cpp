#include "kernels/cuda/catalogue.h"

#include <fmt/format.h>

#include <algorithm>

namespace dropcast::cuda {
namespace {

using Types = Instances::Types;

Types any_types(Element first, Element second) {
  return {first, second};
}

Types short_type(Element element, Element /*unused*/) {
  const Element narrow = element == Element::bf16 ? Element::bf16 : Element::f16;
  return {narrow, narrow};
}

// The second is fp32, or else the same as the first.
Types short_and_other_type(Element element, Element other) {
  const Element narrow = short_type(element, other)[0];
  return {narrow, other == Element::f32 ? other : narrow};
}

Types floats_or_short_type(Element input, Element gradient) {
  return input == Element::f32 ? Types{input, input} : short_and_other_type(input, gradient);
}

Types row_norm_backward_types(Element input, Element gradient) {
  return input == Element::f32 ? Types{input, gradient} : short_and_other_type(input, gradient);
}

const char* name_of(Element element) {
  return element == Element::f32 ? "float" : element == Element::bf16 ? "BFloat16" : "Half";
}

constexpr std::string_view kInstanceText = R"(#include "kernels/cuda/{file}.cu"

using namespace dropcast;
using namespace dropcast::cuda;
using namespace dropcast::cuda::{file};
template <typename Argument> Argument argument_of(void (*)(Argument));
static_assert(sizeof(argument_of(&{entry})) == {bytes}, "the host passes another struct");
)";

static_assert(casts::kFewSpans == 4 && casts::kManySpans == 96, "the patterns below name them");

}  // namespace

Instances::Instances(std::deque<Kernel>& kernels, const Recipe& recipe, size_t argument_bytes) {
  for (size_t first = 0; first < by_elements_.size(); ++first) {
    for (size_t second = 0; second < by_elements_.size(); ++second) {
      const Types types = recipe.choose(static_cast<Element>(first), static_cast<Element>(second));
      const std::string entry =
          fmt::format(fmt::runtime(recipe.pattern), name_of(types[0]), name_of(types[1]));
      const std::string text =
          fmt::format(kInstanceText, fmt::arg("file", recipe.file), fmt::arg("entry", entry),
                      fmt::arg("bytes", argument_bytes));
      const auto known = std::ranges::find(kernels, text, &Kernel::text);
      if (known != kernels.end()) {
        by_elements_[first][second] = &*known;
        continue;
      }
      const std::string name = fmt::format("{}::{}", recipe.file, entry);
      by_elements_[first][second] = &kernels.emplace_back(name, entry, text, Rounding::fused);
    }
  }
}

Catalogue::Catalogue()
    : casts{{all, {"casts", "cast_tiles<{0}, {1}, 4, Limit>", any_types}},
            {all, {"casts", "cast_tiles<{0}, {1}, 96, Limit>", any_types}}},
      unscaling{{all, {"casts", "cast_tiles<{0}, {1}, 4, Unscale>", any_types}},
                {all, {"casts", "cast_tiles<{0}, {1}, 96, Unscale>", any_types}}},
      column_sum{{all, {"column_sum", "sum_columns<Values<{0}>, StoreSums>", short_type}},
                 {all, {"column_sum", "finish_columns<1, StoreSums>", any_types}}},
      batch_moments{
          {all, {"batch_norm", "sum_columns<Deviations<{0}>, StoreMoments<{0}>>", any_types}},
          {all, {"batch_norm", "finish_columns<2, StoreMoments<{0}>>", any_types}}},
      running_factors(all, {"batch_norm", "store_running_factors<>", any_types}),
      batch_parameter_gradients{
          {all,
           {"batch_norm", "sum_columns<Gradients<{0}, {1}>, StoreParameterGradients>",
            floats_or_short_type}},
          {all, {"batch_norm", "finish_columns<2, StoreParameterGradients>", any_types}}},
      batch_input_gradient(
          all, {"batch_norm", "map_columns<Gradients<{0}, {1}>>", floats_or_short_type}),
      row_norm(all, {"row_norm", "normalize_rows<{1}, {0}>", short_and_other_type}),
      row_norm_backward(all,
                        {"row_norm", "normalize_rows_backward<{0}, {1}>", row_norm_backward_types}),
      row_parameter_gradients(
          all, {"row_norm", "finish_columns<2, StoreParameterGradients>", any_types}),
      max_pool(all, {"max_pool", "pick_maxima<{0}>", any_types}),
      max_pool_backward(all, {"max_pool", "gather_from_maxima<{0}>", any_types}),
      softmax(all, {"softmax", "softmax_rows<{0}, {1}>", short_and_other_type}),
      softmax_backward(all, {"softmax", "softmax_rows_backward<{0}, {1}>", short_and_other_type}),
      cross_entropy(all, {"cross_entropy", "cross_entropy_rows<{1}, {0}>", floats_or_short_type}),
      total_losses(all, {"cross_entropy", "total_losses<>", any_types}),
      cross_entropy_backward(
          all, {"cross_entropy", "cross_entropy_rows_backward<{0}, {1}>", floats_or_short_type}),
      lstm_cell(all, {"lstm", "lstm_cell<{0}>", short_type}),
      lstm_cell_backward(all, {"lstm", "lstm_cell_backward<{0}>", short_type}),
      sum_squares(all, {"scaling", "sum_squares<>", any_types}),
      choose_factor(all, {"scaling", "choose_factor<>", any_types}),
      sum_chunks(all, {"clipping", "sum_chunks<>", any_types}),
      finish_norms(all, {"clipping", "finish_norms<>", any_types}),
      clip_chunks(all, {"clipping", "clip_chunks<>", any_types}),
      find_largest(all, {"quantise", "find_largest<{0}>", any_types}),
      write_e4m3(all, {"quantise", "write_bytes<{0}, Fp8Format::e4m3>", any_types}),
      write_e5m2(all, {"quantise", "write_bytes<{0}, Fp8Format::e5m2>", any_types}),
      fill(all, {"bytes", "fill<>", any_types}),
      copy(all, {"bytes", "copy<>", any_types}) {}

const Catalogue& catalogue() {
  static const Catalogue& made = *new Catalogue;  // operators still run while statics are destroyed
  return made;
}

}  // namespace dropcast::cuda
