// The kinds of node in the window's graph. Each says how a result follows from its operands.
//
// A result fills its memory in the order of its box, whatever its tensor's strides are.
#pragma once

#include <variant>

#include "kernels/codegen/tape.h"

namespace dropcast::lazy {

// It has been computed, or was never pending.
struct InMemory {
  bool operator==(const InMemory&) const = default;
};

// A formula of the operands' elements.
struct Pointwise {
  codegen::Op formula = codegen::Op::copy;

  bool operator==(const Pointwise&) const = default;
};

// The sum or the maximum of each row of the first operand, times the second. The row is one more
// dimension of the first operand's view.
struct RowSum {
  codegen::Op reduction;
  int32_t length;

  bool operator==(const RowSum&) const = default;
};

// Partial sums down the columns of each operand, one operand's after another's. Its box is theirs.
struct BandSums {
  codegen::Op reduction;
  codegen::Bands bands;

  bool operator==(const BandSums&) const = default;
};

// Adds the operand's rows to those of a target. Its own result is the sums that are left over.
struct SegmentSums {
  codegen::Bands bands;
  codegen::Segments segments;

  bool operator==(const SegmentSums&) const = default;
};

// Each operand is a piece, and says where it ends along the box's dimension `dim`.
struct Concatenation {
  int dim = 0;

  bool operator==(const Concatenation&) const = default;
};

// Dropout's mask. It has no operands.
struct RandomMask {
  codegen::Draws draws;

  bool operator==(const RandomMask&) const = default;
};

// The operands are a table and its indices.
struct Gather {
  codegen::Rows rows;

  bool operator==(const Gather&) const = default;
};

// left @ right + bias, by cuBLASLt. No generated kernel holds one, so it always runs first.
struct MatrixProduct {
  int32_t depth;  // terms in each sum

  bool operator==(const MatrixProduct&) const = default;
};

using Operation = std::variant<InMemory, Pointwise, RowSum, BandSums, SegmentSums, Concatenation,
                               RandomMask, Gather, MatrixProduct>;

// What a pending value and a planner's node both have.
struct Description {
  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(operation);
  }
  template <typename Kind>
  Kind& as() {
    return std::get<Kind>(operation);
  }
  template <typename Kind>
  const Kind& as() const {
    return std::get<Kind>(operation);
  }

  bool is_pending() const { return !is<InMemory>(); }
  bool applies(codegen::Op formula) const {
    const auto* const pointwise = std::get_if<Pointwise>(&operation);
    return pointwise != nullptr && pointwise->formula == formula;
  }
  // Null unless it adds down columns.
  const codegen::Bands* bands() const {
    if (const auto* const sums = std::get_if<BandSums>(&operation)) return &sums->bands;
    const auto* const sums = std::get_if<SegmentSums>(&operation);
    return sums != nullptr ? &sums->bands : nullptr;
  }

  bool operator==(const Description&) const = default;

  Operation operation;
  codegen::Type type = codegen::Type::f32;
  codegen::Box box{};
};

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

// Those of a pending value's memory.
inline codegen::Extents strides_within(const codegen::Box& box) {
  codegen::Extents strides{};
  int64_t stride = 1;
  for (int dim = box.dims - 1; dim >= 0; stride *= box.sizes[dim--]) {
    strides[dim] = static_cast<int32_t>(stride);
  }
  return strides;
}

}  // namespace dropcast::lazy
