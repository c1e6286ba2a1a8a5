// The hooks that scale one backward node's gradients, and unscale its results.
#pragma once

#include <functional>
#include <optional>

#include "dispatcher/torch/autograd_state.h"

namespace dropcast::scaling {

// What a layer's forward pass leaves for its backward pass. Each may be missing.
struct LayerNote {
  at::Tensor norm;
  at::Tensor inverse;  // of the factors of its operands, which its gradient has been multiplied by
  // Of a linear layer's checked calls.
  at::Tensor input_row_sizes;
  std::function<void(double)> on_lost_rows;
};
// For the nodes behind `results` that were built from `first` on.
void note_fp16_layer(at::TensorList results, internals::GraphPosition first, const LayerNote& note);
bool is_of_fp16_layer(const torch::autograd::Node& node);
bool has_scaled_operands(const torch::autograd::Node& node);

// For good. The job's hooks on the node still see true gradients.
void scale_around(torch::autograd::Node& node);

// For the report: the limit that the user has set, or else the first factor that was chosen.
std::optional<double> reported_scale();

}  // namespace dropcast::scaling
