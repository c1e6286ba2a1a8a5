// torch.ops.dropcast: for the Python package's own use, where it has tensors to pass or cannot know
// how the library was loaded.
#pragma once

namespace dropcast {

void define_own_operators();

}  // namespace dropcast
