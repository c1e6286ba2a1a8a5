// One result that the window has yet to compute, or one storage that such a result reads.
#pragma once

#include <c10/core/Storage.h>
#include <c10/core/Stream.h>
#include <c10/util/SmallVector.h>

#include <list>
#include <optional>

#include "kernels/codegen/tape.h"

namespace dropcast::lazy {

struct Value;
using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

// Where each place of a box lies in a value's memory. Strides beyond the box's are zero.
struct View {
  // Inside a piece, only these places along one dimension are meant, and the first has the offset.
  struct Span {
    int32_t dim = -1;
    int32_t begin = 0;
    int32_t size = 0;

    bool operator==(const Span&) const = default;
  };

  int32_t offset = 0;
  codegen::Extents strides{};
  Span span{};

  bool operator==(const View&) const = default;
};

struct Operand {
  Value* value = nullptr;  // null for a number
  float number = 0;
  codegen::Type type = codegen::Type::f32;
  View view;        // over its reader's box; a sum's row is one more dimension
  int32_t end = 0;  // of a piece, along the dimension that is joined
};

// A pending value fills its memory in the order of its box, whatever its tensor's strides. The box
// of `band_sums` is that of its operands, whose sums follow each other in its memory.
struct Value {
  enum class Kind : uint8_t {
    in_memory,
    formula,
    row_sum,
    band_sums,
    pieces,
    draws,
    gathered,
    product
  };

  Value(Kind kind, c10::Device device)
      : kind(kind), device(device), stream(c10::Stream::DEFAULT, device) {}

  bool is_pending() const { return kind != Kind::in_memory; }
  // Some storage of the job's is to hold it.
  bool is_awaited() const { return list != nullptr; }
  bool is_backed() const { return static_cast<bool>(backing); }
  bool is_plain_copy() const { return kind == Kind::formula && formula == codegen::Op::copy; }
  bool overwrites() const { return is_pending() && memory; }
  int64_t bytes() const {
    if (kind == Kind::band_sums) return bands.sums() * std::ssize(operands) * size_of(type);
    return is_pending() ? box.count() * size_of(type) : static_cast<int64_t>(memory.nbytes());
  }

  Kind kind;
  c10::Device device;
  c10::Stream stream;  // that its work and its memory belong to
  codegen::Op formula = codegen::Op::copy;
  codegen::Type type = codegen::Type::f32;
  codegen::Box box;
  int32_t row_length = 0;  // terms in each sum, a product's too
  int joined_dim = 0;
  codegen::Bands bands{};
  codegen::Segments segments{};  // with keys, the bands are theirs
  codegen::Rows table_rows{};    // the operands are a table and its indices
  codegen::Draws draws{};
  c10::SmallVector<Operand, 4> operands;
  // Of a product that is clipped in fp16. Its three operands are then followed by those of its
  // layer, which are runs, with the number 1 if they are casts that saturate.
  int* overflow_flag = nullptr;
  c10::Storage backing;      // which its one operand lies in, if it is a backed storage's
  int temporary_copies = 0;  // that readers have been given of a backed storage
  uint64_t site = 0;         // in the job's source, once that matters to foreign readers
  bool is_sealed = false;    // nothing writes to its memory, so that need not be watched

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

  // Notes on the launch that is being planned. They hold while `plan` is that launch's number.
  struct Notes {
    uint64_t plan = 0;
    int whole_visit = -1;  // one that meets each element once
    bool stays = false;
    bool is_cheap = false;
    bool is_written = false;
  };
  Notes notes;
};

// Those of a pending value's memory.
inline codegen::Extents strides_within(const codegen::Box& box) {
  codegen::Extents strides{};
  int64_t stride = 1;
  for (int dim = box.dims - 1; dim >= 0; stride *= box.sizes[dim--]) {
    strides[dim] = static_cast<int32_t>(stride);
  }
  return strides;
}

// What a value is only a step towards, among those older than `sequence`.
inline Value& consumer_of(Value& value, uint64_t sequence = UINT64_MAX) {
  const bool is_step =
      !value.is_awaited() && value.readers.size() == 1 && value.readers[0]->sequence < sequence;
  return is_step ? consumer_of(*value.readers[0], sequence) : value;
}

}  // namespace dropcast::lazy
