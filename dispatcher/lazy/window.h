// Note [The deferred window]
//
// Run one by one, `y = x * 2; z = (y + b).relu()` is three kernels, which write three tensors and
// read two of them back. One kernel could read `x` and `b` and write `z`. But PyTorch shows
// dropcast one operator at a time, and never says what comes next.
//
// So a fusible operator is recorded below autograd, and returns a pending tensor: one with sizes
// and a storage, but no memory. Whoever first needs the memory meets the storage barrier, and all
// that the tensor rests on runs as one generated kernel. Results that nobody holds are never
// stored. One that is held stays pending if it is cheap to compute again, as many that autograd
// saves are.
//
// Each result is rounded as its own kernel would have rounded it, and a sum's order rests on its
// length alone. So bits do not depend on where windows end, and checkpoints recompute alike.
//
// 1. Aliases stay aliases: what is pending hangs on the storage, so every tensor on it waits.
// 2. Streams keep their order: a value runs on the stream that it was asked of. Work that has never
//    run is not put off past an event, a wait or a graph. If a value that has outlived one is
//    computed after all, the job's other streams wait for that.
// 3. An input's storage is watched, and its readers run before a pointer to write through is handed
//    out. If an address may be out there already, the operator runs at once.
// 4. An operator is recorded only if its shapes and dtypes are right. The rest go to ATen, which
//    raises at the line that made them.
// 5. Threads share the window, but one's flush changes when another's work runs and not its result.
//
// The key is offered for one operator at a time, so the insides of ATen's kernels are never put
// off: they may have taken their pointers already.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "dispatcher/plan/plan.h"
#include "dispatcher/state/own_waits.h"
#include "dispatcher/torch/key_bits.h"
#include "dispatcher/torch/thread_keys.h"
#include "policies/settings/options.h"

namespace dropcast::lazy {

// These install the window's hooks. Without them, nothing is recorded.
void watch_memory(void (*before_foreign_use)(const c10::Storage&));
void install();

void set_level(FusionLevel level);
FusionLevel level();

// From now on, the report names the lines at which windows and segments end. That takes time.
void name_lines();

// Whether this thread's operators on tensors with these keys may be recorded.
bool is_open_for(c10::DispatchKeySet keys);
bool is_open_for_tensor(const at::Tensor& tensor);
// The same for work that dropcast itself asks for, which has no way round a tangent.
bool may_defer(const at::Tensor& tensor);

inline bool is_worth_it(int64_t elements, int64_t fewest) {
  return elements >= fewest || level() == FusionLevel::always;
}

// What an offer needs to know of a call's tensors.
struct Glance {
  int64_t largest = 0;  // number of elements
  bool has_pending = false;

  void add(const at::Tensor& tensor);
};

// What the report counts for each line.
using Tally = std::array<int64_t, 3>;

// Lives while an operator that dropcast has intercepted runs.
class Offer {
 public:
  Offer(const Plan& plan, c10::DispatchKeySet keys, c10::function_ref<Glance()> glance)
      : plan_(plan), keys_(keys) {
    begin(glance);
  }
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() {
    if (includes_key_ || before_) end();
  }

  // To redispatch with.
  c10::DispatchKeySet keys() const { return keys_; }

 private:
  [[gnu::noinline]] void begin(c10::function_ref<Glance()> glance);
  [[gnu::noinline]] void end() noexcept;

  const Plan& plan_;
  c10::DispatchKeySet keys_;
  bool includes_key_ = false;
  std::optional<Tally> before_;  // if the report is to name the line
};

// While it lives, the pointwise result that this thread records is rounded to bf16 as it is made.
class RoundResult {
 public:
  RoundResult();
  RoundResult(const RoundResult&) = delete;
  RoundResult& operator=(const RoundResult&) = delete;
  ~RoundResult();
};

// While it lives, the operators that a rule calls may be recorded. They must be fusible or views.
class OfferOwnOperators {
  c10::impl::IncludeDispatchKeyGuard guard_{kWindowKey};
};

// While it lives, this thread can make views of a pending tensor, and must read no memory.
class OnlyViews {
 public:
  explicit OnlyViews(const at::Tensor& viewed);
  OnlyViews(const OnlyViews&) = delete;
  OnlyViews& operator=(const OnlyViews&) = delete;
  ~OnlyViews() {
    if (flag_ != nullptr) *flag_ = false;
  }

 private:
  bool* flag_ = nullptr;
};

// Why a window ran.
enum class Flush : uint8_t { read, write, address, wait, step, age, shape };
constexpr std::array kFlushNames{"result was read",
                                 "input was written",
                                 "ran at once",
                                 "event or wait",
                                 "end of optimizer step",
                                 "held inputs too long",
                                 "did not fit the next window"};

// For code that reaches memory with no tensor.
void before_use(const c10::Storage& storage);
void before_write(const c10::Storage& storage);

// For work that the window does not see as an operator.
void note_other_work();
void end_step();
// For the values that the job may read early.
void compute_scalars();

// How much a flush computes. Each includes those before it.
enum class Extent : uint8_t {
  owed,      // what has never run, as an event or a wait needs
  unbacked,  // all that rests on the job's memory, which is about to change unseen
  all,       // and each backed storage gets its memory
};
void flush(Extent extent);

struct Statistics {
  int64_t operators = 0;
  int64_t windows = 0;
  int64_t launches = 0;
  int64_t schedules = 0;  // that have been planned
  int64_t compiled = 0;
  int64_t loaded = 0;
  double compile_seconds = 0;
  std::array<int64_t, kFlushNames.size()> flushes{};
};
Statistics statistics();

// What would slow fusion. It starts CUDA, on every GPU.
struct Health {
  std::string why_off;                // it is off on purpose, or there is no GPU
  std::vector<std::string> problems;  // it is meant to be on, and fails
  std::string cache_folder;
  std::string cache_problem;
};
Health health();

}  // namespace dropcast::lazy
