#include "dispatcher/weights/updates.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <bit>
#include <cfloat>

#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/weights/new_copies.h"
#include "dispatcher/weights/tensor_lists.h"
#include "kernels/codegen/list_launches.h"

namespace dropcast::updates {
namespace {

using codegen::Op;

struct Update {
  codegen::Tape tape;
  std::array<bool, codegen::kMaxBuffers> is_written{};
};

bool has_fitting_operands(const Update& update, Op op, at::IntArrayRef operands) {
  const auto are_below = [](at::IntArrayRef indices, int end) {
    return std::ranges::all_of(indices, [&](int64_t each) { return each >= 0 && each < end; });
  };
  const codegen::Tape& tape = update.tape;
  if (op == Op::number) return are_below(operands[0], tape.words.size());
  if (op < Op::load) return are_below(operands, tape.instructions.size());
  return (op == Op::load ||
          (op == Op::store && are_below(operands[1], tape.instructions.size()))) &&
         are_below(operands[0], tape.buffers.size());
}

// Nothing if it is too large for a kernel.
std::optional<Update> read_update(int64_t lists, const std::vector<std::string>& names,
                                  at::IntArrayRef operands, c10::ArrayRef<double> numbers) {
  // ATen raises for a number that fp32 cannot hold.
  const auto is_too_large = [](double each) { return std::abs(each) > FLT_MAX; };
  if (lists > codegen::kMaxBuffers || names.size() > codegen::kMaxInstructions ||
      numbers.size() > codegen::kMostListWords || std::ranges::any_of(numbers, is_too_large)) {
    return std::nullopt;
  }
  std::optional<Update> update(std::in_place);
  codegen::Tape& tape = update->tape;
  while (tape.buffers.size() < lists) tape.buffers.add({0, {1}, codegen::Type::f32});
  for (const double each : numbers)
    tape.words.add(std::bit_cast<uint32_t>(static_cast<float>(each)));
  constexpr size_t kWidth = sizeof(codegen::Instruction::operands);
  for (size_t i = 0; i < names.size(); ++i) {
    const auto op =
        static_cast<Op>(std::ranges::find(codegen::kNames, names[i]) - codegen::kNames.begin());
    const at::IntArrayRef own = operands.slice(kWidth * i, kWidth);
    TORCH_CHECK(has_fitting_operands(*update, op, own), "dropcast: an update cannot have this ",
                names[i]);
    codegen::Instruction instruction{op, codegen::Type::f32, {}};
    std::ranges::copy(own, instruction.operands.begin());
    tape.instructions.add(instruction);
    if (op == Op::store) update->is_written.at(own[0]) = true;
  }
  return update;
}

bool lie_alike(const at::Tensor& one, const at::Tensor& other) {
  return one.sizes() == other.sizes() &&
         (one.strides() == other.strides() || (one.is_contiguous() && other.is_contiguous()));
}

void run_at(codegen::ListPositions positions, const codegen::Tape& tape, c10::Device device) {
  if (device.is_cpu()) return interpret(tape, positions);
  const Kernel& kernel = kernel_for_lists(tape);
  for (Launch launch; !positions.sizes.empty();) {
    take_launch(kernel, tape, positions, launch);
    replay::encode(std::span(&launch, 1), current_stream(device));
  }
}

}  // namespace

std::optional<std::vector<int64_t>> places_with_gradients(at::TensorList weights) {
  if (weights.empty() || c10::GradMode::is_enabled() || !are_served(weights[0]))
    return std::nullopt;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    if (weights[i].grad().defined()) places.push_back(i);
  }
  return places;
}

bool run(at::TensorList weights, at::TensorList state, at::IntArrayRef writes,
         const std::vector<std::string>& names, at::IntArrayRef operands,
         c10::ArrayRef<double> numbers, at::TensorList counts, double old_count, double new_count) {
  const int64_t lists = std::ssize(writes);
  TORCH_CHECK(!weights.empty() && lists >= 2 && state.size() == (lists - 2) * weights.size(),
              "dropcast: an update needs lists of equal length");
  const std::optional<Update> update = read_update(lists, names, operands, numbers);
  if (!update || !are_served(weights[0])) return false;
  const size_t length = weights.size();
  const c10::Device device = weights[0].device();
  const auto tensor_at = [&](int64_t list, size_t position) -> const at::Tensor& {
    if (list > 1) return state[(list - 2) * length + position];
    return list == 0 ? weights[position] : weights[position].grad();
  };
  for (size_t position = 0; position < length; ++position) {
    for (int64_t list = 0; list < lists; ++list) {
      const at::Tensor& tensor = tensor_at(list, position);
      if (!is_float_run(tensor, device) || !lie_alike(tensor, weights[position])) return false;
    }
  }
  const auto is_old_count = [&](const at::Tensor& count) {
    return is_float_run(count, c10::kCPU) && count.numel() == 1 &&
           *source<float>(count) == old_count;
  };
  if (!std::ranges::all_of(counts, is_old_count)) return false;

  const ProfilerRange range("dropcast::run_update");
  std::vector<int32_t> sizes;
  std::vector<uintptr_t> addresses;
  Overlaps overlaps;
  for (size_t position = 0; position < length; ++position) {
    sizes.push_back(static_cast<int32_t>(weights[position].numel()));
    for (int64_t list = 0; list < lists; ++list)
      addresses.push_back(overlaps.add(tensor_at(list, position), update->is_written.at(list)));
    addresses.push_back(0);
  }
  for (const at::Tensor& count : counts) overlaps.add(count, /*is_written=*/true);
  if (std::move(overlaps).any()) return false;

  weight_cache::NewCopies copies(weights, current_stream(device));
  for (size_t position = 0; position < length; ++position)
    addresses[position * (lists + 1) + lists] = copies.address_for(position);
  run_at({sizes, addresses}, update->tape, device);
  for (int64_t list = 0; list < lists; ++list) {
    weight_cache::Writes written(/*finish_later=*/false);
    for (size_t position = 0; position < length && update->is_written.at(list); ++position)
      note_writes(tensor_at(list, position), writes[list], written);
  }
  copies.publish();
  for (const at::Tensor& count : counts) {
    *target<float>(count) = static_cast<float>(new_count);
    count.unsafeGetTensorImpl()->bump_version();
  }
  count_fused_kernel_call();
  return true;
}

}  // namespace dropcast::updates
