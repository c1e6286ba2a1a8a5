// The work of one generated kernel: instructions to run for each element of a box.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/codegen/operations.h"
#include "kernels/codegen/sums.h"

namespace dropcast::codegen {

enum class Type : uint8_t { f32, bf16, f16, boolean, index };

constexpr int size_of(Type type) {
  if (type == Type::index) return 8;
  return type == Type::f32 ? 4 : type == Type::boolean ? 1 : 2;
}

// A list that allocates nothing, and leaves its spare room untouched: a launch has 17 KB of it.
template <typename T, int kCapacity>
class Bounded {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Bounded() {}  // NOLINT(modernize-use-equals-default): the union would forbid it
  int size() const { return size_; }
  int room() const { return kCapacity - size_; }
  // Returns the item's index.
  uint8_t add(const T& item) {
    items_.at(size_) = item;
    return static_cast<uint8_t>(size_++);
  }
  T& operator[](int index) { return items_[index]; }
  const T& operator[](int index) const { return items_[index]; }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return items_.data() + size_; }

 private:
  union {
    std::array<T, kCapacity> items_;
  };
  int size_ = 0;
};

// Sizes and strides count elements, outermost first. No offset reaches 2^31.
constexpr int kMaxDims = 6;
using Extents = std::array<int32_t, kMaxDims>;

struct Box {
  int dims = 0;
  Extents sizes{};
  bool has_rows = false;  // `row_sum` adds up along the last dimension

  int32_t inner() const { return sizes[dims - 1]; }
  int64_t count() const {
    int64_t product = 1;
    for (int dim = 0; dim < dims; ++dim) product *= sizes[dim];
    return product;
  }

  bool operator==(const Box&) const = default;
};

// Operands that are results are the indices of earlier instructions. Stores come last.
struct Instruction {
  Op op;
  Type type;
  std::array<uint8_t, 4> operands;

  bool operator==(const Instruction&) const = default;
};

// A piece of a concatenation exists only for some places along one dimension, and its strides count
// from the first of them. Two words hold that place, and how many there are.
struct SliceBounds {
  int8_t dim = -1;
  uint8_t word = 0;
};

struct Buffer {
  uintptr_t address;
  Extents strides;
  Type type;
  SliceBounds bounds{};
  int32_t table_stride = 0;  // if indices choose among its rows
};

// The rows of a table. An index may count from the end, down to `lowest`.
struct Rows {
  int32_t lowest;
  int32_t count;
  int32_t stride;

  bool operator==(const Rows&) const = default;
};

// Which random numbers ATen's dropout kernel would have used.
struct Draws {
  uint64_t seed;
  uint64_t counter;
  uint32_t threads;
  uint32_t per_turn;  // elements that a thread takes at a time: 4 or 8
  float keep;         // the chance of a 1
  // Not 0 in a CUDA graph. The seed and the counter are then addresses of the generator's seed and
  // offset at each replay, and this is 1 more than what the graph has added to the counter.
  uint32_t place_in_graph;

  bool operator==(const Draws&) const = default;
};
constexpr int kDrawWords = sizeof(Draws) / sizeof(uint32_t);

constexpr int kMaxInstructions = 128;
constexpr int kMaxBuffers = 20;
constexpr int kMaxWords = 72;

struct Tape {
  Box box;
  Bands bands{};
  bool has_segments = false;
  Bounded<Instruction, kMaxInstructions> instructions;
  Bounded<Buffer, kMaxBuffers> buffers;
  Bounded<uint32_t, kMaxWords> words;
};

}  // namespace dropcast::codegen
