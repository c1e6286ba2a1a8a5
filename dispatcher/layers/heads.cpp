#include "dispatcher/layers/heads.h"

#include <algorithm>

#include "dispatcher/state/thread.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::heads {
namespace {

// The newest comes first.
template <typename Item, size_t kCount>
void keep_among_latest(std::array<Item, kCount>& latest, Item item) {
  std::shift_right(latest.begin(), latest.end(), 1);
  latest[0] = std::move(item);
}

bool is_recomputed() {
  return internals::backward_pass_id() >= 0;
}

void note_table(const at::Tensor& table) {
  if (table.dim() != 2) return;
  precision::note_embedding_table(table);
  if (is_like_a_vocabulary(table.size(0), table.size(1))) {
    keep_among_latest(this_thread().latest_vocabularies, {table.size(0), table.size(1)});
  }
}

// The classes are in the last dimension, or in the second.
void note_logits(const at::Tensor& logits) {
  for (const auto& latest : this_thread().latest_layers) {
    const std::shared_ptr<precision::Fp8Choice> layer = latest.lock();
    if (layer && logits.dim() > 0 &&
        (logits.size(-1) == layer->outputs() ||
         (logits.dim() > 1 && logits.size(1) == layer->outputs()))) {
      return layer->note_head();
    }
  }
}

}  // namespace

void note_linear_layer(const std::shared_ptr<precision::Fp8Choice>& layer,
                       const LayerSizes& sizes) {
  if (is_recomputed()) return;
  ThreadState& thread = this_thread();
  const bool follows_a_pass =
      std::exchange(thread.pass_before_layer, latest_backward_pass()) != latest_backward_pass();
  if (const std::shared_ptr<precision::Fp8Choice> previous = thread.latest_layers[0].lock();
      previous && (follows_a_pass || layer->number() <= previous->number())) {
    previous->note_head();
  }
  if (has_shape_of_a_head(sizes) ||
      std::ranges::count(thread.latest_vocabularies, std::pair(sizes.outputs, sizes.inputs)) > 0) {
    layer->note_head();
  }
  keep_among_latest(thread.latest_layers, std::weak_ptr(layer));
}

void note_other_layer() {
  if (!is_recomputed()) this_thread().latest_layers = {};
}

void note_call(Call& call) {
  const Policy& policy = call.plan().policy;
  const bool reads_logits = policy.layer == LayerKind::softmax ||
                            policy.layer == LayerKind::log_softmax ||
                            policy.layer == LayerKind::cross_entropy;
  if ((!reads_logits && !policy.has(kLooksUp)) || is_recomputed()) return;
  const at::Tensor& first = call.input();
  if (is_plain(first)) reads_logits ? note_logits(first) : note_table(first);
}

}  // namespace dropcast::heads
