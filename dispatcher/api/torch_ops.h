// torch.ops.dropcast: for the Python package's own use, where it has tensors to pass or cannot know
// how the library was loaded.
#pragma once

namespace dropcast {

// Call it once.
void define_torch_ops();

}  // namespace dropcast
