// What dropcast has learnt of the job, for all of its threads.
#pragma once

#include <atomic>
#include <cstdint>

namespace dropcast {

// One file learns each fact, and any may ask for it.
enum class Fact : uint8_t {
  // Until `Job::reset`.
  wants_repairs_only,   // api/torch_ops: clashes of dtypes are mended, but nothing is lowered
  serves_apex,          // api/torch_ops: which gives fp32 for more operators than torch.autocast
  has_foreign_readers,  // lazy/foreign_readers: one has met a pending tensor
  frees_weights,        // weights/sharded_weights

  // For good.
  uses_scopes,      // state/scopes
  has_site_rules,   // state/options: for lines or modules
  scales_operands,  // precision/scaled_node: so a graph may need scaling whatever the mode
  has_had_fp16,     // api/c_interface
  lacks_fp8,        // layers/fp8_layer: the user has been told so
  sees_addresses,   // intercept/foreign_code: Python takes none unseen
};

class Job {
 public:
  static bool knows(Fact fact) { return (facts_.load(std::memory_order_relaxed) & bit(fact)) != 0; }
  static void learn(Fact fact) {
    if (!knows(fact)) facts_ |= bit(fact);
  }
  // For when dropcast is switched on or off. Scopes and hooks outlive that.
  static void reset();

  // While anything holds it, every call takes the slow path: the check, and a step that has run a
  // closure.
  static bool is_on_slow_path() { return slow_path_holds_.load(std::memory_order_relaxed) != 0; }
  static void hold_slow_path();
  static void release_slow_path();

 private:
  static constexpr uint32_t bit(Fact fact) { return uint32_t{1} << static_cast<unsigned>(fact); }

  static inline std::atomic<uint32_t> facts_{0};
  static inline std::atomic<int> slow_path_holds_{0};
};

}  // namespace dropcast
