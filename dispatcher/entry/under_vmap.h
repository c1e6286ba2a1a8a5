// vmap takes composite operators apart above dropcast's key. So the fp32 rule is applied before
// that, and a call whose dtypes are refused (conv2d, with a lowered input beside its fp32 bias)
// gets a second try in fp32, whose parts are then lowered as usual.
#pragma once

namespace dropcast {

void register_under_vmap();

}  // namespace dropcast
