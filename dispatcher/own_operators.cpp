#include "dispatcher/own_operators.h"

#include <torch/library.h>

#include <tuple>
#include <vector>

#include "dispatcher/phase.h"
#include "dispatcher/scaling/scaler.h"
#include "kernels/unscale.h"

namespace dropcast {
namespace {

// The true gradients, in the dtypes of their parameters, and whether any overflowed.
std::tuple<std::vector<at::Tensor>, bool> unscale(std::vector<at::Tensor> gradients,
                                                  at::TensorList parameters, double scale) {
  TORCH_CHECK(gradients.size() == parameters.size(), "dropcast: each gradient needs a parameter");
  std::vector<Dtype> dtypes;
  for (const at::Tensor& parameter : parameters) dtypes.push_back(parameter.scalar_type());
  kernels::OverflowFlags flags;
  kernels::unscale(gradients, dtypes, 1 / scale, std::nullopt, flags);
  return {std::move(gradients), flags.take()};
}

}  // namespace

void define_own_operators() {
  static auto* const own =
      new torch::Library(torch::Library::FRAGMENT, "dropcast", std::nullopt, __FILE__, __LINE__);
  own->def("note_own_scaler", [] { scaling::note_own_scaler(true); });
  own->def("forget_leaves", scaling::forget_leaves);
  own->def("only_repair", [] { repairs_only = true; });
  own->def("unscale", unscale);
}

}  // namespace dropcast
