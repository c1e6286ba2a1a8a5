// An address that has left PyTorch may be used at any time, whether Python or C++ took it. So its
// memory is exposed, unless policies/callers.h knows the taker to be harmless.
//
// Nobody can say who has the address of memory that is older than this watch, so that is exposed
// too. The watch therefore starts as early as it can: when the package is imported, or a program
// that includes dropcast.h starts, and not only when dropcast is switched on.
#pragma once

namespace dropcast {

// Starts the watch, unless `import torch` has yet to make its classes. It reads no setting.
void watch_addresses();

// The same for a program that may yet start Python, whose addresses must then be watched too.
void watch_addresses_early();

}  // namespace dropcast
