#include "dispatcher/lazy/launcher.h"

#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/sketch.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/invariant.h"

namespace dropcast::lazy {
namespace {

using Matrix = ProductLaunch::Matrix;

// Unlike a blob's, it does not count as exposed. Nothing may resize it.
c10::Storage borrowed(void* start, c10::Device device) {
  return {c10::Storage::use_byte_size_t(), std::numeric_limits<int64_t>::max(),
          c10::DataPtr(start, start, c10::detail::deleteNothing, device), &allocator_of(device),
          /*resizable=*/true};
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
  if (!kernel.prepared) return replay::interpret_later(tape, &kernel);
  kernel.prepared->set_words({tape.words.begin(), tape.words.end()});
  replay::encode(*kernel.prepared, stream);
}

void launch(const ProductLaunch& product, const SlotValues& slots, c10::Stream stream) {
  const UnseenOperators unseen;
  // These own nothing, so they meet no barrier.
  const auto tensor_of = [&](const Matrix& matrix, at::IntArrayRef sizes) {
    const std::array<int64_t, 2> strides{matrix.view.strides[0], matrix.view.strides[1]};
    void* const start = pointer_to<void>(slots.addresses[matrix.slot]);
    at::Tensor tensor = shapeless(borrowed(start, stream.device()), dtype_of(matrix.type));
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(
        sizes, at::IntArrayRef(strides.data(), sizes.size()), matrix.view.offset);
    return tensor;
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
