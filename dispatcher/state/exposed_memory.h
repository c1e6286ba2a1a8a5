// Memory whose address something other than a tensor holds: an extension, Python code, a DLPack
// capsule, CuPy. It can be read and written at any time with no operator. So no work on it is put
// off, and no copy of it is kept.
#pragma once

#include <c10/core/Storage.h>

namespace dropcast {

// For as long as the storage lives.
void expose(const c10::Storage& storage);

// NumPy's, shared and foreign memory always is. So is memory from before addresses were watched.
bool is_exposed(const c10::Storage& storage);

}  // namespace dropcast
