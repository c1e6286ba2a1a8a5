// Puts dropcast's kernels on its dispatch key, and its hooks in libtorch.
#pragma once

namespace dropcast {

// Does its work once. Throws std::runtime_error if another library owns the key.
void register_backend();

// Throws std::invalid_argument if DROPCAST_RULES names an aten operator that does not exist.
void check_user_rules();

}  // namespace dropcast
