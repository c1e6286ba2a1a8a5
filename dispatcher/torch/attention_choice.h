// PyTorch's choice of a kernel for attention. Its own switches hold for the whole process.
#pragma once

namespace dropcast::internals {

// From now on, cuDNN gets no call for which `is_unwanted` says so.
bool keep_attention_from_cudnn(bool (*is_unwanted)());

}  // namespace dropcast::internals
