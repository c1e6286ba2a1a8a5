// One call of cuBLAS or cuDNN, as a key and its addresses. See Note [Library calls].
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace dropcast::replay {

using Addresses = std::span<const uintptr_t>;

// All that decides a call's launches. One object may serve many calls, and then allocates nothing.
class LibraryCall {
 public:
  void clear() {
    key_.clear();
    addresses_.clear();
  }

  template <typename T>
  void add(const T& setting) {
    static_assert(std::has_unique_object_representations_v<T>);
    key_.append(reinterpret_cast<const char*>(&setting), sizeof(T));
  }
  // Of memory on the device. A library may choose by its alignment, and by which others it equals.
  void add_address(const void* address);

  const std::string& key() const { return key_; }
  Addresses addresses() const { return addresses_; }

 private:
  std::string key_;
  std::vector<uintptr_t> addresses_;
};

}  // namespace dropcast::replay
