// All that dropcast keeps for one thread, but for its mode, which has to travel with its dispatch
// keys. None of this follows a backward pass to autograd's threads.
#pragma once

#include <c10/core/StorageImpl.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dispatcher/state/thread_mode.h"
#include "dispatcher/torch/autograd_state.h"
#include "kernels/replay/library_call.h"
#include "policies/fp8.h"
#include "policies/guard.h"

namespace dropcast {

// Only the folders that own these need to know what they hold.
namespace activation_cache {
struct Shared;
}
namespace check {
class FiniteLog;
}
namespace dry_run {
struct State;
}
namespace precision {
class CompiledNode;
class Fp8Choice;
class Trail;
class TrailsAside;
}  // namespace precision

class SavedOperands;

// The optimizer step that the thread is in. Wrappers such as Lookahead call one step from another,
// and only the outermost counts.
struct Step {
  const void* region;  // tells its end from a nested step's
  void (*on_end)();
  std::optional<int> pass_before_closure;  // the latest backward pass, when its closure began
};

struct ThreadState {
  // state/phase
  std::optional<Step> step;

  // state/fences
  struct AutocastScope {
    int pass;  // the backward pass in which it was entered
    bool was_fenced;
    bool is_fence = false;
    bool is_workers = false;
  };
  std::vector<AutocastScope> autocast_scopes;
  c10::DeviceType latest_autocast_device = c10::kCPU;
  bool is_entering_autocast = false;
  bool is_fenced = false;

  // state/thread_mode
  Mode last_on;

  // state/scopes
  std::optional<uint64_t> era_of_birth;
  internals::GraphPosition last_unscoped_node{};

  // api/torch_ops
  int open_memory_pools = 0;

  // lazy/
  bool is_inside_window = false;
  bool only_makes_views = false;
  bool waits_for_itself = false;
  bool rounds_result = false;
  int64_t flushes = 0;  // that this thread has caused

  // launch/replay: in the operator that is running
  bool uses_exposed_memory = false;

  // replay/: what ATen has prepared for its next call of a library
  struct CublasWorkspace {
    void* handle = nullptr;
    void* address = nullptr;
    size_t bytes = 0;
  } cublas_workspace;
  struct CudnnPack {
    const void* descriptor = nullptr;
    std::vector<uintptr_t> numbers;
    std::vector<uintptr_t> addresses;
    uintptr_t workspace = 0;
    bool has_more = false;

    void clear() {
      numbers.clear();
      addresses.clear();
      workspace = 0;
      has_more = false;
    }
  } cudnn_pack;
  replay::LibraryCall library_call;

  // layers/attention
  bool avoids_cudnn_attention = false;

  // layers/saved_operands
  SavedOperands* saved_operands = nullptr;

  // layers/heads
  std::array<std::weak_ptr<precision::Fp8Choice>, 4> latest_layers;
  std::array<std::pair<int64_t, int64_t>, 4> latest_vocabularies{};
  int pass_before_layer = -1;  // the latest backward pass, at the latest layer

  // api/torch_ops: of the innermost module that has such a rule
  Recipe recipe_of_module = Recipe::automatic;
  bool is_in_lowered_module = false;

  // precision/layer_record: the number of the check of the latest layer with a parameter, or 0
  uint64_t check_of_latest_layer = 0;

  // api/compiler_ops: the node of a graph that is running uncompiled, and the mark that is running
  std::shared_ptr<precision::CompiledNode> compiled_node;
  bool checks_compiled_node = false;
  Rung marked_rung = Rung::lowered;

  // intercept/dry_run
  std::shared_ptr<dry_run::State> dry_run;

  // precision/trails
  std::vector<std::weak_ptr<precision::Trail>> trails;
  std::shared_ptr<precision::Trail> trail_of_inference;
  std::shared_ptr<precision::TrailsAside> trails_aside;
  bool is_retracing = false;

  // weights/
  struct WeightUse {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    bool was_cached;
  };
  std::optional<WeightUse> latest_weight;
  std::weak_ptr<activation_cache::Shared> latest_activation;

  // autocast/site_rules
  struct KnownStack {
    uint64_t fingerprint = 0;
    const LineRule* rule = nullptr;
  };
  std::vector<KnownStack> known_stacks;

  // report/finite_log
  std::vector<std::shared_ptr<check::FiniteLog>> finite_logs;  // one for each device
  const void* owner_of_logs = nullptr;                         // changes in a forked child

  // api/: the text that the C interface last returned
  std::string reply;
};

inline ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

// Such a layer must run as it will when compiled: with no FP8, no cached weight and no line's rule.
inline bool is_in_compiled_node() {
  return this_thread().compiled_node != nullptr;
}

}  // namespace dropcast
