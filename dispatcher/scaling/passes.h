// Runs backward passes over fp16 graphs with scaled gradients, of which the job sees nothing.
#pragma once

namespace dropcast::scaling {

// Takes over the autograd engine's entry and libtorch's optimizers. Call it when fp16 is chosen.
void install();

}  // namespace dropcast::scaling
