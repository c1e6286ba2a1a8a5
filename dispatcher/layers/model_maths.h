// Reads from a call the facts by which `policies/model_maths` tells a model from other maths.
#pragma once

#include <vector>

#include "dispatcher/call/call.h"

namespace dropcast {

bool is_model_maths(const Call& call);

// Whether the call is `addmm` as a linear layer uses it: a weight, a bias vector and no factors.
bool is_linear_layer(const Call& call);

// Whether a layer has so few inputs or outputs that memory bounds it, and not arithmetic.
bool is_narrow_layer(const Call& call);
bool has_narrow_result(const Call& call);

// Whether the operator multiplies its operands as matrices, as a linear layer does too.
bool is_product(const Plan& plan);

// The dimensions of each operand that a product sums over. Negative ones count from the end.
std::vector<std::vector<int64_t>> summed_dimensions(const Call& call, size_t operands);

}  // namespace dropcast
