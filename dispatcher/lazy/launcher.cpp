#include "dispatcher/lazy/launcher.h"

#include <ATen/ops/from_blob.h>

#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/gpus.h"
#include "dispatcher/lazy/sketch.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/raw_tensor.h"
#include "kernels/codegen/interpreter.h"
#include "support/invariant.h"

namespace dropcast::lazy {
namespace {

using Matrix = ProductLaunch::Matrix;

template <typename T>
T* pointer_in(const SlotValues& slots, int32_t slot) {
  return reinterpret_cast<T*>(slots.addresses[slot]);  // NOLINT(performance-no-int-to-ptr)
}

void* first_element_of(const Matrix& matrix, const SlotValues& slots) {
  return pointer_in<char>(slots, matrix.slot) + int64_t{matrix.view.offset} * size_of(matrix.type);
}

bool is_order_of_segments(const codegen::Tape& tape, int buffer) {
  return std::ranges::any_of(tape.instructions, [&](const codegen::Instruction& each) {
    return each.op == codegen::Op::segment_sum && each.operands[2] + 1 == buffer;
  });
}

}  // namespace

void launch(KernelLaunch& kernel, const SlotValues& slots, c10::Stream stream) {
  const ProfilerRange range("dropcast::run_window");
  codegen::Tape& tape = kernel.tape;
  for (int i = 0; i < tape.buffers.size(); ++i) {
    const auto [slot, offset] = kernel.buffers[i];
    if (slot == KernelLaunch::kNoSlot) continue;
    // Rows that are already in order have no buffer for their order.
    DROPCAST_ASSERT(slots.addresses[slot] != 0 || is_order_of_segments(tape, i));
    const uintptr_t address = slots.addresses[slot] + offset;
    kernel.prepared ? kernel.prepared->set_address(i, address)
                    : void(tape.buffers[i].address = address);
  }
  for (int i = 0; i < tape.words.size(); ++i) {
    if (const int32_t slot = kernel.word_slots[i]; slot != KernelLaunch::kNoSlot)
      tape.words[i] = slots.words[slot];
  }
  if (!kernel.prepared) return interpret(tape);
  kernel.prepared->set_words({tape.words.begin(), tape.words.end()});
  encoder_of(stream).run(*kernel.prepared);
}

void launch(const ProductLaunch& product, const SlotValues& slots, c10::Stream stream) {
  const UnseenOperators unseen;
  // These own nothing, so they meet no barrier.
  const auto tensor_of = [&](const Matrix& matrix, at::IntArrayRef sizes) {
    const std::array<int64_t, 2> strides{matrix.view.strides[0], matrix.view.strides[1]};
    return at::for_blob(first_element_of(matrix, slots), sizes)
        .strides(at::IntArrayRef(strides.data(), sizes.size()))
        .options(at::TensorOptions(dtype_of(matrix.type)).device(stream.device()))
        .target_device(stream.device())
        .make_tensor();
  };
  const std::vector<Matrix>& operands = product.operands;
  const int32_t height = product.box.sizes[0];
  const int32_t width = product.box.sizes[1];
  const int32_t depth = product.product.depth;
  const Matrix result{product.result_slot, operands[0].type, {0, {width, 1}}};
  write_product({tensor_of(operands[0], {height, depth}), tensor_of(operands[1], {depth, width}),
                 tensor_of(operands[2], {width})},
                tensor_of(result, {height, width}), product.rectifies);
}

}  // namespace dropcast::lazy
