#include "dispatcher/precision/fp8_choice.h"

#include <algorithm>

#include "dispatcher/precision/layer_places.h"
#include "support/forks.h"

namespace dropcast::precision {

namespace {

struct Fp8Layers {
  std::mutex mutex;
  std::atomic<uint64_t> count{0};
  std::vector<MovedLayer> moved;
};

Fp8Layers& fp8_layers() {
  return per_process<Fp8Layers>();
}

}  // namespace

std::shared_ptr<Fp8Choice> Fp8Choice::of(const at::Tensor& weight, int64_t outputs) {
  std::shared_ptr<Fp8Choice> choice;
  std::atomic<uint64_t>& count = fp8_layers().count;
  with_place_of(weight, [&](LayerPlace& place) {
    if (!place.fp8) place.fp8 = std::make_shared<Fp8Choice>(++count, outputs);
    if (place.is_table) place.fp8->note_head();
    choice = place.fp8;
  });
  return choice;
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
  with_place_of(weight, [](LayerPlace& place) { place.is_table = true; });
}

std::vector<MovedLayer> layers_moved_to_bf16() {
  const std::lock_guard lock(fp8_layers().mutex);
  return fp8_layers().moved;
}

}  // namespace dropcast::precision
