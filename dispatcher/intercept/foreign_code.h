// An address that has left PyTorch may be used at any time, whether Python or C++ took it. So its
// memory is exposed, unless policies/callers.h knows the taker to be harmless.
#pragma once

#include <c10/core/Storage.h>

namespace dropcast {

void before_foreign_code_takes(const c10::Storage& storage);

// Watches Python's methods too. The first layer calls this at the latest.
void watch_addresses();

// The same, unless `import torch` has yet to make the class.
void watch_addresses_if_ready();

}  // namespace dropcast
