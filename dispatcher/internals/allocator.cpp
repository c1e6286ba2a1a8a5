#include "dispatcher/internals/allocator.h"

#include <bit>
#include <cstddef>

#include "dispatcher/internals/import_slots.h"

namespace dropcast::internals {
namespace {

using Allocate = c10::DataPtr(c10::Allocator*, size_t);

Allocate* original_allocate = nullptr;
MakeRoom room_maker = nullptr;

c10::DataPtr allocate_or_retry(c10::Allocator* allocator, size_t bytes) {
  try {
    return original_allocate(allocator, bytes);
  } catch (const c10::OutOfMemoryError&) {
    c10::DataPtr memory;
    const bool succeeded = room_maker([&] {
      try {
        memory = original_allocate(allocator, bytes);
        return true;
      } catch (const c10::OutOfMemoryError&) {
        return false;
      }
    });
    if (!succeeded) throw;
    return memory;
  }
}

// In the Itanium ABI, a pointer to a virtual function holds its offset in the class's table. Some
// processors add 1 to that.
void** slot_of_allocate(c10::Allocator& allocator) {
  struct Member {
    size_t offset;
    ptrdiff_t adjustment;
  };
  void** const table = *reinterpret_cast<void***>(&allocator);
  return table + std::bit_cast<Member>(&c10::Allocator::allocate).offset / sizeof(void*);
}

}  // namespace

bool retry_failed_allocations(c10::Allocator& allocator, MakeRoom make_room) {
  static const bool installed = [&] {
    void** const slot = slot_of_allocate(allocator);
    original_allocate = reinterpret_cast<Allocate*>(*slot);
    room_maker = make_room;
    return overwrite_slot(slot, reinterpret_cast<void*>(allocate_or_retry));
  }();
  return installed;
}

}  // namespace dropcast::internals
