// Widenings that are meant to stay pending. See Note [Stand-ins].
#pragma once

#include "dispatcher/deferred/graph.h"
#include "dispatcher/deferred/sketch.h"

namespace dropcast::deferred {

at::Tensor record_widening(const at::Tensor& tensor, c10::MemoryFormat format);
at::Tensor find_original(const at::Tensor& wide, c10::ScalarType dtype, c10::MemoryFormat format);

// A ReLU loses nothing in 16 bits. So a sketch of one that reads a whole stand-in becomes the
// stand-in for a 16-bit ReLU, which is returned, and the stand-in's original need not be kept.
std::optional<Graph::Pin> rectify_original(Graph& graph, Sketch& sketch);

}  // namespace dropcast::deferred
