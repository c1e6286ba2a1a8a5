// Puts dropcast's kernels on its dispatch key, and its hooks in libtorch.
#pragma once

namespace dropcast {

// Does its work once. Throws std::runtime_error if another library owns the key.
void register_backend();

}  // namespace dropcast
