// The hooks that scale one backward node's gradients, and unscale its results.
#pragma once

#include <optional>

#include "dispatcher/internals/autograd_state.h"

namespace dropcast::scaling {

// For the nodes behind `results` that were built from `first` on. `norm` may be undefined.
void note_fp16_layer(at::TensorList results, internals::GraphPosition first,
                     const at::Tensor& norm);
bool is_of_fp16_layer(const torch::autograd::Node& node);

// For good. The job's hooks on the node still see true gradients.
void scale_around(torch::autograd::Node& node);

// For the report: the limit that the user has set, or else the first factor that was chosen.
std::optional<double> reported_scale();

}  // namespace dropcast::scaling
