#include "dispatcher/lazy/ops/dropout.h"

#include <ATen/Context.h>
#include <ATen/core/Generator.h>

#include <mutex>

#include "dispatcher/launch/gpus.h"
#include "dispatcher/lazy/admission.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/torch/graph_safe_random.h"

namespace dropcast::lazy {
namespace {

constexpr int64_t kAccessBytes = 16;

// For the vectorised kernel in ATen's Dropout.cu.
codegen::Draws take_draws(const at::Tensor& input, double keep, int64_t thread_capacity) {
  constexpr int64_t kBlock = 256;
  constexpr int64_t kDrawnTogether = 4;
  const int64_t count = input.numel();
  const int64_t threads =
      std::min((count + kBlock - 1) / kBlock, thread_capacity / kBlock) * kBlock;
  at::Generator generator = at::globalContext().defaultGenerator(input.device());
  const std::lock_guard lock(generator.mutex());
  const uint64_t increment = ((count - 1) / (threads * kDrawnTogether) + 1) * kDrawnTogether;
  codegen::Draws draws{.seed = 0,
                       .counter = 0,
                       .threads = static_cast<uint32_t>(threads),
                       .per_turn = static_cast<uint32_t>(kAccessBytes / input.itemsize()),
                       .keep = static_cast<float>(keep),
                       .place_in_graph = 0};
  // While there is a capture, the window takes no work from outside it.
  if (is_any_capture_under_way()) {
    const internals::StateInGraph state = internals::take_state_in_graph(generator, increment);
    draws.seed = reinterpret_cast<uintptr_t>(state.seed);
    draws.counter = reinterpret_cast<uintptr_t>(state.offset);
    draws.place_in_graph = static_cast<uint32_t>(1 + state.offset_in_graph / kDrawnTogether);
    return draws;
  }
  const uint64_t offset = generator.get_offset();
  generator.set_offset(offset + increment);
  draws.seed = generator.current_seed();
  draws.counter = offset / kDrawnTogether;
  return draws;
}

}  // namespace

std::optional<std::pair<at::Tensor, at::Tensor>> record_dropout(Arguments arguments) {
  const at::Tensor& input = arguments[0].toTensor();
  const double keep = 1 - arguments[1].toDouble();
  const auto is_whole_accesses = [&](int64_t elements) {
    return elements * input.element_size() % kAccessBytes == 0;
  };
  if (!input.is_cuda() || !is_in_reach(input, input.device()) || !input.is_floating_point() ||
      !input.is_non_overlapping_and_dense() || !is_whole_accesses(input.numel()) ||
      !is_whole_accesses(input.storage_offset()) || !(keep > 0 && keep < 1) ||
      !arguments[2].toOptional<bool>().value_or(true) ||
      (is_any_capture_under_way() && !internals::has_state_in_graph())) {
    return std::nullopt;
  }
  const auto scaled = [&](Term mask) {
    Sketch made(Pointwise{codegen::Op::masked_scale}, input.device(), input.scalar_type(),
                layout_like(input));
    made.take({Term{&input}, mask, Term{nullptr, 1.0 / static_cast<float>(keep)}});
    return made;
  };
  Timing timing = Timing::declined;
  int64_t thread_capacity = 0;
  {
    const Admission trial;
    timing = trial.timing_of(scaled({}));
    if (timing == Timing::declined) return std::nullopt;
    thread_capacity = gpu_of(input.device())->thread_capacity();
  }
  // Not under the window's lock: kernels that hold the generator's may reach the barrier.
  Sketch of_mask(RandomMask(), input.device(), c10::kBool, layout_like(input));
  of_mask.value->as<RandomMask>().draws = take_draws(input, keep, thread_capacity);
  of_mask.take({});
  Admission admission;
  at::Tensor mask = admission.add(std::move(of_mask), Timing::later);
  at::Tensor output = admission.add(scaled({&mask}), timing);
  admission.finish();
  return std::pair(std::move(output), std::move(mask));
}

}  // namespace dropcast::lazy
