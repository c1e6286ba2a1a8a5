// Puts dropcast's kernels on its dispatch key, and its hooks in libtorch.
#pragma once

namespace dropcast {

// Call it once. Throws std::runtime_error if another library owns the key.
void register_backend();

// Says once what each patch that could not be made costs the job.
void tell_of_missing_patches();

}  // namespace dropcast
