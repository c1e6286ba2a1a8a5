// Note [Optimizer updates]
//
// Adam's step calls ten list operators, and reads each weight's count of steps twice. For BERT's
// 200 weights, the window would record 2,000 results, and then launch once for each large weight.
//
// But every weight gets the same arithmetic. So `_dropcast_autoload/updates.py` runs PyTorch's own
// function on one stand-in for each list, and notes what it calls. That is a tape, and three
// launches run it for all 200 weights. The formulas are the window's, so the bits are PyTorch's.
//
// The tape is noted afresh at each step, so no number is frozen. It runs at once. Whatever it does
// not suit is left to PyTorch's function, with nothing done.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <vector>

namespace dropcast::updates {

// Whether this thread may update tensors like this one.
bool are_served(const at::Tensor& sample);

// `tensors` are equally long lists, one after another, and `writes` says how often PyTorch would
// have written to each list. The tape's instructions have `names` and four `operands` each, and its
// words are the `numbers`. Each of the `counts` goes from `old_count` to `new_count`. Returns false
// if nothing was done.
bool run(at::TensorList tensors, at::IntArrayRef writes, const std::vector<std::string>& names,
         at::IntArrayRef operands, c10::ArrayRef<double> numbers, at::TensorList counts,
         double old_count, double new_count);

// What clipping finds in Python, by the same operators. Nothing unless they are fp32 on one device.
std::optional<at::Tensor> total_norm(at::TensorList gradients, double order);

}  // namespace dropcast::updates
