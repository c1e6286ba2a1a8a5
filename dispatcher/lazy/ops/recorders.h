// The kernels on the window's key.
#pragma once

namespace dropcast::lazy {

void register_recorders();

}  // namespace dropcast::lazy
