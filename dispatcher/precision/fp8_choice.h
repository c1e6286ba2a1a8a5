// What has been learnt of whether each layer may take FP8. See Note [FP8].
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "dispatcher/plan/sites.h"
#include "dispatcher/precision/steady_choice.h"
#include "policies/fp8.h"

namespace dropcast::precision {

class Fp8Choice {
 public:
  Fp8Choice(uint64_t number, int64_t outputs) : number_(number), outputs_(outputs) {}

  // It belongs to the weight. Null if another library uses the tensor's slot.
  static std::shared_ptr<Fp8Choice> of(const at::Tensor& weight, int64_t outputs);

  // Layers are numbered as they are first called.
  uint64_t number() const { return number_; }
  int64_t outputs() const { return outputs_; }
  void note_head() { is_head_ = true; }

  // For this call. `wanted` is what the rules and the dtype ask for.
  Recipe decide(Recipe wanted);
  void note_call();
  // Counts a call in FP8.
  bool is_due_for_a_sample() { return is_sampled_call(++fp8_calls_); }
  void move_back(const Site& site, double error);
  // True once, for a layer that has run in FP8 and then proved unfit.
  bool has_just_left_fp8() {
    return (is_head_ || has_outliers_) && fp8_calls_ > 0 && !has_left_.exchange(true);
  }

 private:
  const uint64_t number_;
  const int64_t outputs_;
  std::atomic<bool> is_head_{false};
  std::atomic<bool> has_outliers_{false};
  std::atomic<bool> has_left_{false};
  std::atomic<uint64_t> fp8_calls_{0};
  std::mutex mutex_;
  SteadyChoice<Recipe> recipe_{Recipe::bf16};
};

// A layer that shares this weight is a head.
void note_embedding_table(const at::Tensor& weight);

struct MovedLayer {
  const Site* site;
  double error;
};
// One for each site.
std::vector<MovedLayer> layers_moved_to_bf16();

}  // namespace dropcast::precision
