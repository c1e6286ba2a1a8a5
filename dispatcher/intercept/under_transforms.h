// vmap takes composite operators apart above dropcast's key, and all of torch.func does so with a
// few, such as binary_cross_entropy_with_logits. So the fp32 rule is applied before that, and a
// call whose dtypes are refused (conv2d, with a 16-bit input beside its fp32 bias) gets a second
// try in fp32, whose parts are then lowered as usual.
#pragma once

namespace dropcast {

void register_under_transforms();

}  // namespace dropcast
