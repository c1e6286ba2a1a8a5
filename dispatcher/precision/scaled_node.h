// The hooks that scale one backward node's gradients, and unscale its results.
#pragma once

#include <optional>

#include "dispatcher/precision/scale.h"
#include "dispatcher/torch/autograd_state.h"

namespace dropcast::scaling {

// What a layer's forward pass leaves for its backward pass. Each may be missing.
struct LayerNote {
  at::Tensor norm;
  at::Tensor inverse;  // of the factors of its operands, which its gradient has been multiplied by
};
// For the nodes behind `results` that were built from `first` on.
void note_fp16_layer(at::TensorList results, internals::GraphPosition first, const LayerNote& note);
bool is_of_fp16_layer(const torch::autograd::Node& node);
bool has_scaled_operands(const torch::autograd::Node& node);

// Within the user's limit. If the gradients are not true ones, they have been multiplied by
// `inverse`.
Scale scale_of_gradients(at::TensorList gradients, const Gain& gain,
                         const at::Tensor& inverse = {});

// For good. The job's hooks on the node still see true gradients.
void scale_around(torch::autograd::Node& node);

// For the report: the limit that the user has set, or else the first factor that was chosen.
std::optional<double> reported_scale();

}  // namespace dropcast::scaling
