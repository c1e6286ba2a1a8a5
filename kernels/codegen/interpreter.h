// Runs a tape on the CPU, so that recording and flushing can be tested without a GPU.
#pragma once

#include "kernels/codegen/tape.h"

namespace dropcast::codegen {

// The nearest value of the type.
float narrow(float value, Type type);

// The tape must have no `draw`, which only CUDA's dropout records.
void interpret(const Tape& tape);

}  // namespace dropcast::codegen
