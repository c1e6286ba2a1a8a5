// Remembers which call made each autograd node, so that the check can trace a backward formula to
// the line of its forward call.
#pragma once

#include "dispatcher/plan/sites.h"
#include "dispatcher/torch/autograd_state.h"

namespace dropcast::check {

void remember_site_of(internals::GraphPosition node, Site& site);

// Null if no watched call made the node, or if very many nodes have been made since.
Site* site_of(internals::GraphPosition node);

}  // namespace dropcast::check
