// Which thread the autograd engine gives a GPU's node to.
#pragma once

#include <c10/core/Device.h>

namespace dropcast::internals {

// When a node of a GPU becomes ready on the thread that began its pass, `keeps` says whether it
// runs there, as a node of the CPU does. Otherwise it goes to the engine's thread for that GPU.
void keep_nodes_on_calling_thread(bool (*keeps)(c10::Device gpu));

}  // namespace dropcast::internals
