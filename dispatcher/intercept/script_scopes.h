// Gives the torch.autocast blocks of TorchScript code the effect that they have in Python.
#pragma once

namespace dropcast {

void watch_script_scopes();

}  // namespace dropcast
