#include "dispatcher/precision/fp8_choice.h"

#include <algorithm>
#include <map>

#include "dispatcher/state/attachment.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/forks.h"

namespace dropcast::scaling {

// One tensor can hold many layers: experts, attention's projections, or all that FSDP flattens.
struct Fp8Choices {
  struct Place {
    std::shared_ptr<Fp8Choice> layer;
    bool is_table = false;
  };
  std::map<int64_t, Place> by_offset;
};

namespace {

struct Fp8Layers {
  std::mutex mutex;
  uint64_t count = 0;
  std::vector<MovedLayer> moved;
};

Fp8Layers& fp8_layers() {
  return per_process<Fp8Layers>();
}

Fp8Choices::Place* place_of(const at::Tensor& weight) {
  const at::TensorBase& base = base_of(weight);
  Fp8Choices* const all = attach(base, &Attachment::fp8);
  return all == nullptr ? nullptr
                        : &all->by_offset[weight.storage_offset() - base.storage_offset()];
}

}  // namespace

std::shared_ptr<Fp8Choice> Fp8Choice::of(const at::Tensor& weight, int64_t outputs) {
  const std::lock_guard lock(fp8_layers().mutex);
  Fp8Choices::Place* const place = place_of(weight);
  if (place == nullptr) return nullptr;
  if (!place->layer) place->layer = std::make_shared<Fp8Choice>(++fp8_layers().count, outputs);
  if (place->is_table) place->layer->note_head();
  return place->layer;
}

Recipe Fp8Choice::decide(Recipe wanted) {
  const bool stays_bf16 = has_outliers_ || (is_head_ && wanted == Recipe::automatic);
  const std::lock_guard lock(mutex_);
  return recipe_.decide(stays_bf16 ? Recipe::bf16 : wanted);
}

void Fp8Choice::note_call() {
  const std::lock_guard lock(mutex_);
  recipe_.note_call();
}

void Fp8Choice::move_back(const Site& site, double error) {
  has_outliers_ = true;
  const std::lock_guard lock(fp8_layers().mutex);
  std::vector<MovedLayer>& moved = fp8_layers().moved;
  if (std::ranges::count(moved, &site, &MovedLayer::site) == 0) moved.push_back({&site, error});
}

void note_embedding_table(const at::Tensor& weight) {
  const std::lock_guard lock(fp8_layers().mutex);
  if (Fp8Choices::Place* const place = place_of(weight)) place->is_table = true;
}

std::vector<MovedLayer> layers_moved_to_bf16() {
  const std::lock_guard lock(fp8_layers().mutex);
  return fp8_layers().moved;
}

}  // namespace dropcast::scaling
