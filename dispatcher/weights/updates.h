// Note [Optimizer updates]
//
// Adam's step looks at each weight several times in Python, and then calls ten list operators. For
// BERT's 200 weights, that is a fifth of the host's time in a step.
//
// But every weight gets the same arithmetic. So `_dropcast_autoload/updates.py` runs PyTorch's own
// step for one weight, with a stand-in for each list, and notes what it calls. That is a tape, and
// four launches run it for all 200 weights. The formulas are the window's, so the bits are
// PyTorch's. The same launches write the weights' bf16 copies, in place if nothing has saved them.
//
// The tape is noted afresh at each step, so no number is frozen. It runs at once. Whatever it does
// not suit is left to PyTorch's function, with nothing done.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <vector>

namespace dropcast::updates {

// The places of the weights that have a gradient. Nothing unless this thread may update them.
std::optional<std::vector<int64_t>> places_with_gradients(at::TensorList weights);

// The tape's lists are the weights, their gradients, and those that `state` has one after another.
// `writes` says how often PyTorch would have written to each list. The tape's instructions have
// `names` and four `operands` each, and its words are the `numbers`. Each of the `counts` goes from
// `old_count` to `new_count`. Returns false if nothing was done.
bool run(at::TensorList weights, at::TensorList state, at::IntArrayRef writes,
         const std::vector<std::string>& names, at::IntArrayRef operands,
         c10::ArrayRef<double> numbers, at::TensorList counts, double old_count, double new_count);

}  // namespace dropcast::updates
