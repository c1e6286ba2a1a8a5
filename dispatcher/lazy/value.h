// One result that the window has yet to compute, or one storage that such a result reads.
#pragma once

#include <c10/core/Storage.h>
#include <c10/core/Stream.h>
#include <c10/util/SmallVector.h>

#include <list>
#include <optional>

#include "dispatcher/lazy/planner/snapshot.h"

namespace dropcast::lazy {

struct Value;
using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

struct Operand {
  Value* value = nullptr;  // null for a number
  float number = 0;
  codegen::Type type = codegen::Type::f32;
  View view;        // over its reader's box; a sum's row is one more dimension
  int32_t end = 0;  // of a piece, along the dimension that is joined
};

struct Value : Description {
  Value(Operation operation, c10::Device device)
      : Description{operation}, device(device), stream(c10::Stream::DEFAULT, device) {}

  // Some storage of the job's is to hold it.
  bool is_awaited() const { return list != nullptr; }
  bool is_backed() const { return static_cast<bool>(backing); }
  bool overwrites() const { return is_pending() && memory; }
  int64_t bytes() const {
    if (bands() != nullptr) return bands()->sums() * std::ssize(operands) * size_of(type);
    return is_pending() ? box.count() * size_of(type) : static_cast<int64_t>(memory.nbytes());
  }

  c10::Device device;
  c10::Stream stream;  // that its work and its memory belong to
  c10::SmallVector<Operand, 4> operands;
  c10::Storage backing;         // which its one operand lies in, if it is a backed storage's
  int temporary_copies = 0;     // that readers have been given of a backed storage
  uint64_t site = 0;            // in the job's source, once that matters to foreign readers
  bool is_scaled_fp16 = false;  // a layer's result, which only undoes its factors and adds a bias
  bool is_sealed = false;       // nothing writes to its memory, so that need not be watched

  // The Graph's.
  c10::SmallVector<Value*, 2> readers;  // once for each of their operands
  c10::Storage memory;                  // that holds it, or that it is to overwrite
  std::optional<WeakStorage> owner;     // or else the empty storage that awaits it
  std::list<Value*>* list = nullptr;
  std::list<Value*>::iterator place;
  uint64_t sequence = 0;  // greater than its operands'
  int pins = 0;
  int depth = 0;
  int generation = 0;         // how many kept values it rests on, one upon another
  int64_t born = 0;           // by the Graph's clock, or earlier if an operand was
  uint64_t waits_before = 0;  // how many events and waits there had been when it was made
  bool is_kept = false;
  bool has_run = false;  // inside another's launch, which did not store it
  bool rests_on_16_bits = false;
  bool is_wanted = false;  // and so is stored by any launch that can, however cheap it is
  bool holds_large_input = false;
  bool is_owed = false;        // a product runs even if nobody reads it, or a timing loop would lie
  bool is_superseded = false;  // a pending value is to overwrite this memory

  // Its place in the snapshot with this number.
  uint64_t snapshot = 0;
  NodeIndex node = kNoNode;
};

// What a value is only a step towards, among those older than `sequence`.
inline Value& consumer_of(Value& value, uint64_t sequence = UINT64_MAX) {
  const bool is_step =
      !value.is_awaited() && value.readers.size() == 1 && value.readers[0]->sequence < sequence;
  return is_step ? consumer_of(*value.readers[0], sequence) : value;
}

}  // namespace dropcast::lazy
