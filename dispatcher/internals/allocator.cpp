#include "dispatcher/internals/allocator.h"

#include <cstddef>

#include "dispatcher/internals/patches.h"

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

}  // namespace

bool retry_failed_allocations(c10::Allocator& allocator, MakeRoom make_room) {
  static const bool installed = [&] {
    room_maker = make_room;
    return Patch("CUDA allocator")
        .record(replace_virtual(*reinterpret_cast<void***>(&allocator), &c10::Allocator::allocate,
                                original_allocate, allocate_or_retry));
  }();
  return installed;
}

}  // namespace dropcast::internals
