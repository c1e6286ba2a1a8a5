// Note [Auto channels-last]
//
// cuDNN's 16-bit convolutions are fastest on channels-last data. So the cast of a convolution's
// input also transposes it, and the layout then passes through the operators that are blind to it.
// The job asked for none of this, and must not be able to tell.
//
// Such a tensor bears a dispatch key of its own, so its operators come here even on a thread where
// dropcast is off, and other tensors pay nothing. Any operator that could show the layout first
// restores it, in place. So do Python's readers of strides and addresses, through the read barrier.
//
// - Aliases stay aliases: view operators restore first, so no view of such a tensor exists.
// - Streams keep their order: it is made and written on the default stream alone, which also
//   keeps it out of CUDA graphs. Restoring on another stream goes through `copy_to_replace`.
// - One call, one effect: restoring changes no value, version or history.
#pragma once

#include <c10/core/DispatchKeySet.h>

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether this layer should get its input as a channels-last copy in `dtype`.
bool should_be_channels_last(const Call& call, Dtype dtype);

// The same for any operator that reads the 16 bits of a stand-in.
bool should_read_channels_last(const Call& call, Dtype dtype);

// Lets the operators that are blind to layout pass it on, and restores the arguments of all others.
void intercept_channels_last(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack);

// Compiled code checks its inputs' strides unseen, and would be rebuilt for each layout. So no more
// layouts are changed once a compiler is at work in a job that has read such a tensor's strides.
void note_python_tensor();

// TorchScript's GPU fuser is held off from the first change of layout until this is called.
void release_script_fusion();

}  // namespace dropcast
