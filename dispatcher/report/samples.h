// Runs a call again in fp32, to see what 16 bits cost it.
#pragma once

#include <optional>

#include "dispatcher/call/call.h"
#include "dispatcher/plan/sites.h"

namespace dropcast::check {

// Whether it holds layers' results, with their rounding.
bool is_rounded(const at::Tensor& tensor);

// Whether 16 bits may affect the call, and a second run would have no effect on the job.
bool may_sample(Call& call);

// Whether to sample a site's call with this number, from 0.
bool is_due(int64_t index);

// After the call has run: the relative distance of its result from fp32's, at most 1. That includes
// an estimate for the rounding in its inputs, which a cancellation here would lay bare.
std::optional<Sample> error_of(const Call& call, const Call::Arguments& arguments);

}  // namespace dropcast::check
