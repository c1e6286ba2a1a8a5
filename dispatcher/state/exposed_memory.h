// Memory whose address something other than a tensor holds: a DLPack capsule, CuPy, a CUDA graph.
// It can be read and written with no operator, so it is neither cached nor replaced.
#pragma once

#include <c10/core/Storage.h>

#include <cstdint>
#include <optional>

namespace dropcast {

// `capture` numbers the graph capture that allocated the memory, if any. The first call counts.
void expose(const c10::Storage& storage, uint64_t capture = 0);

// The `capture` that the memory was exposed with. NumPy's, shared and foreign memory always is.
std::optional<uint64_t> exposure_of(const c10::Storage& storage);

// Python has read the address. Whoever got it usually asks again for each use, as Triton does, so
// the memory is still cached. But no operator on it is put off.
void note_address_taken(const c10::Storage& storage);
bool is_address_taken(const c10::Storage& storage);

inline bool is_exposed(const c10::Storage& storage) {
  return exposure_of(storage).has_value();
}

}  // namespace dropcast
