#include "dispatcher/precision/trails.h"

#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "dispatcher/call/operands.h"
#include "dispatcher/precision/errors.h"
#include "dispatcher/precision/near_ties.h"
#include "dispatcher/precision/past_calls.h"
#include "dispatcher/precision/samples.h"
#include "dispatcher/state/attachment.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/tracing.h"

namespace dropcast::precision {

// Those that a tensor is on.
struct Trails : std::vector<std::shared_ptr<Trail>> {};

namespace {

using Values = c10::ArrayRef<c10::IValue>;

std::atomic<int> open_trails{0};

Tensors tensors_in(Values values) {
  Tensors tensors;
  for (const c10::IValue& value : values) {
    visit_tensors(value, [&](const at::Tensor& tensor) {
      if (!is_number(tensor)) tensors.push_back(tensor);
    });
  }
  return tensors;
}

const c10::StorageImpl* identity_of(const at::Tensor& tensor) {
  return storage_of(tensor).unsafeGetStorageImpl();
}

bool is_among(const std::vector<PastTensor>& tensors, const at::Tensor& tensor) {
  return std::ranges::count(tensors, identity_of(tensor), &PastTensor::identity) > 0;
}

// As `zeros_like` does, and unlike `type_as`.
bool reads_only_shapes(const Plan& plan) {
  return plan.policy.form == Form::like && plan.name != "aten::type_as" && plan.name != "aten::to";
}

double sampled_error(at::Tensor got, at::Tensor want) {
  got = as_stored(got);
  for (int64_t dim = 0; dim < got.dim(); ++dim) {
    constexpr int64_t kPositions = 32;
    got = spaced(got, dim, kPositions);
    want = spaced(want, dim, kPositions);
  }
  got = floats_of(got);
  want = floats_of(want);
  const UnseenOperators unseen;
  return wait_for_numbers(Errors(got, want).of_whole())[0];
}

}  // namespace

class Trail : public std::enable_shared_from_this<Trail> {
 public:
  explicit Trail(TrailStart start) : start_(std::move(start)) { ++open_trails; }
  Trail(const Trail&) = delete;
  Trail& operator=(const Trail&) = delete;
  ~Trail() { close(); }

  bool is_open() const { return is_open_; }
  void close() {
    if (std::exchange(is_open_, false)) --open_trails;
    calls_.clear();
  }

  void begin(const c10::OperatorHandle& op, Values arguments) {
    running_.emplace(op, arguments, [&](const at::Tensor& tensor) {
      return !has(tensor) && !is_parameter(tensor) && !is_python_parameter(tensor);
    });
  }

  void add_results(at::TensorList results) {
    for (const at::Tensor& result : results) {
      running_->add_result(result);
      live_as_long_as(result);
    }
    calls_.push_back(*std::exchange(running_, std::nullopt));
  }

  void before(const c10::OperatorHandle& op, const Plan& plan, Values arguments) {
    running_.reset();
    if (++length_ > kLongestTrail) return close();
    bool writes_to_trail = false;
    bool writes_elsewhere = false;
    bool writes_to_input = false;
    for (const Slot& slot : plan.tensors) {
      if (!slot.written && slot.role != Role::statistic) continue;
      visit_tensors(arguments[slot.index], [&](const at::Tensor& tensor) {
        (has(tensor) ? writes_to_trail : writes_elsewhere) = true;
        writes_to_input = writes_to_input || (!has(tensor) && has_read(tensor));
      });
    }
    if (writes_to_input) return close();
    const Tensors inputs = tensors_in(arguments);
    const auto is_on_trail = [&](const at::Tensor& each) { return has(each); };
    if (std::ranges::none_of(inputs, is_on_trail) || reads_only_shapes(plan)) return;
    if (plan.layer_form) return close();
    if (const auto choice = Choice::of(plan, arguments); choice && has(inputs[0])) {
      if (weigh_choice(*choice, inputs[0])) return close();
    }
    may_repeat_ = plan.is_aten && !op.hasTag(at::Tag::nondeterministic_seeded) &&
                  !writes_elsewhere && std::ranges::all_of(inputs, is_plain);
    if (writes_to_trail && !may_repeat_) return close();
    writes_ = plan.writes;
    is_periodic_ = is_periodic(plan.name);
    std::ranges::all_of(inputs, is_plain) ? begin(op, arguments) : close();
  }

  void after(Values values) {
    if (!running_) return;
    const Tensors results = tensors_in(values);
    const auto is_alias = [&](const at::Tensor& each) {
      return is_among(running_->inputs(), each);
    };
    const auto stays = [&](const at::Tensor& each) {
      return is_plain(each) && each.device() == device_ && (writes_ || !is_alias(each));
    };
    if (may_repeat_ && !results.empty() && std::ranges::all_of(results, stays)) {
      add_results(results);
      if (is_periodic_ && weigh_result(results[0])) close();
      return;
    }
    // One that hands back its input, as dropout does in evaluation, has shown the job nothing.
    has_left_ = has_left_ || writes_ || results.empty() || !std::ranges::all_of(results, is_alias);
    running_.reset();
  }

  void note_layers_result(const at::Tensor& result) {
    device_ = result.device();
    outputs_ = result.size(start_.outputs_from_end);
  }

  // A compiled graph has made `real`, for which its dry run made `dry`.
  void go_on_from(const PastTensor& dry, const at::Tensor& real) {
    if (!has(dry.identity())) return;
    // A checkpoint will recompute the graph as it has just run.
    has_left_ = has_left_ || saved_tensors_are_hooked();
    if (!is_plain(real) || !dry.is_laid_out_as(real)) {
      has_left_ = true;
      return;
    }
    for (PastCall& call : calls_) call.move(dry, PastTensor(real));
    if (identity_of(real) != dry.identity() && is_exposed(storage_of(real))) {
      exposed_to_compiler_.insert(identity_of(real));
    }
    live_as_long_as(real);
  }

  bool has(const c10::StorageImpl* memory) const {
    return std::ranges::any_of(calls_, [&](const PastCall& call) {
      return std::ranges::count(call.results(), memory, &PastTensor::identity) > 0;
    });
  }
  bool has(const at::Tensor& tensor) const { return has(identity_of(tensor)); }
  bool goes_through(const at::Tensor& tensor) const { return has(tensor) || has_read(tensor); }

 private:
  bool has_read(const at::Tensor& tensor) const {
    return std::ranges::any_of(
        calls_, [&](const PastCall& call) { return is_among(call.inputs(), tensor); });
  }

  void live_as_long_as(const at::Tensor& tensor) {
    Trails* const trails = attach(base_of(tensor), &Attachment::trails);
    if (trails != nullptr) trails->push_back(shared_from_this());
  }

  // These give true if the trail has no more to tell.

  bool weigh_choice(const Choice& choice, const at::Tensor& input) {
    if (choice.may_pool && !chooses_among_outputs(*choice.dim, input)) return false;
    return retrace(input, Reason::near_ties, kLargestShareOfNearTies,
                   [&](const at::Tensor& want) { return choice.share_of_near_ties(input, want); });
  }

  bool weigh_result(const at::Tensor& result) {
    return is_castable(result.scalar_type()) &&
           retrace(result, Reason::phase, kLargestErrorOfPeriodic,
                   [&](const at::Tensor& want) { return sampled_error(result, want); });
  }

  // `measure` gets what the tensor would be if the layer were exact.
  bool retrace(const at::Tensor& tensor, Reason reason, double limit,
               c10::function_ref<double(const at::Tensor&)> measure) {
    const ProfilerRange range("dropcast::retrace");
    const c10::NoGradGuard no_history;
    const bool was_retracing = std::exchange(this_thread().is_retracing, true);
    const auto end = c10::make_scope_exit([&] { this_thread().is_retracing = was_retracing; });
    Counterparts exact;
    double share = 0;
    try {
      for (const PastCall& call : calls_) call.run_again(exact);
      share = measure(PastTensor(tensor).on(exact.at(identity_of(tensor))));
    } catch (const c10::Error&) {
      return true;  // there is no room for it, an input is gone, or the job's own call will raise
    }
    if (share <= limit) return false;
    start_.record->climb({start_.site, start_.rung, reason, share});
    if (!has_left_ && start_.record->may_repeat(start_.turn) && replace_values(exact)) {
      start_.record->note_repeated(start_.turn);
    }
    return true;
  }

  bool chooses_among_outputs(int64_t dim, const at::Tensor& input) const {
    return (dim < 0 ? dim : dim - input.dim()) == start_.outputs_from_end &&
           -start_.outputs_from_end <= input.dim() && input.size(dim) == outputs_;
  }

  // A compiler's kernels are done with its address. A CUDA graph's next replay takes it back.
  bool is_compilers_result(const c10::Storage& storage) const {
    try {
      return exposed_to_compiler_.contains(storage.unsafeGetStorageImpl()) &&
             storage.data() != nullptr;
    } catch (const c10::Error&) {
      return false;
    }
  }

  // The writes go through dropcast, so that it ends its copies of the old values.
  bool replace_values(const Counterparts& exact) const {
    std::unordered_map<const c10::StorageImpl*, c10::Storage> living;
    for (const PastCall& call : calls_) {
      for (const PastTensor& result : call.results()) {
        if (c10::Storage storage = result.storage()) living[result.identity()] = std::move(storage);
      }
    }
    const auto is_replaceable = [&](const auto& each) {
      return (!is_exposed(each.second) || is_compilers_result(each.second)) &&
             each.second.nbytes() == exact.at(each.first).nbytes();
    };
    if (!std::ranges::all_of(living, is_replaceable)) return false;
    for (const auto& [identity, storage] : living) {
      tensor_on(storage, c10::kByte).copy_(tensor_on(exact.at(identity), c10::kByte));
    }
    return true;
  }

  TrailStart start_;
  c10::Device device_ = c10::kCPU;
  int64_t outputs_ = 0;
  std::vector<PastCall> calls_;
  std::unordered_set<const c10::StorageImpl*> exposed_to_compiler_;
  int length_ = 0;
  bool is_open_ = true;
  bool has_left_ = false;  // a value has reached something that cannot be replaced
  // Of the operator that is running, if it reads the trail.
  std::optional<PastCall> running_;
  bool may_repeat_ = false;
  bool writes_ = false;
  bool is_periodic_ = false;
};

namespace {

Trails trails_of_thread() {
  Trails trails;
  std::erase_if(this_thread().trails, [&](const std::weak_ptr<Trail>& each) {
    std::shared_ptr<Trail> trail = each.lock();
    if (!trail || !trail->is_open()) return true;
    trails.push_back(std::move(trail));
    return false;
  });
  return trails;
}

}  // namespace

class TrailsAside {
 public:
  explicit TrailsAside(at::TensorList dry_results) : trails_(trails_of_thread()) {
    this_thread().trails.clear();
    for (const at::Tensor& result : dry_results) dry_results_.emplace_back(result);
  }
  TrailsAside(const TrailsAside&) = delete;
  TrailsAside& operator=(const TrailsAside&) = delete;
  ~TrailsAside() {
    for (const auto& trail : trails_) trail->close();
  }

  void resume(at::TensorList results) {
    if (results.size() != dry_results_.size()) return;
    for (const auto& trail : std::exchange(trails_, {})) {
      for (size_t i = 0; i < results.size(); ++i) {
        // A CUDA graph writes each replay's results to the same memory.
        const bool is_written = identity_of(results[i]) != dry_results_[i].identity();
        if (is_written && trail->goes_through(results[i])) trail->close();
      }
      for (size_t i = 0; i < results.size(); ++i) trail->go_on_from(dry_results_[i], results[i]);
      this_thread().trails.push_back(trail);
    }
  }

 private:
  Trails trails_;
  std::vector<PastTensor> dry_results_;
};

bool is_on_a_trail(const at::Tensor& tensor) {
  return std::ranges::any_of(trails_of_thread(),
                             [&](const auto& trail) { return trail->has(tensor); });
}

void close_trails() {
  for (const auto& trail : trails_of_thread()) trail->close();
}

void close_trails_through(const at::Tensor& tensor) {
  for (const auto& trail : trails_of_thread()) {
    if (trail->goes_through(tensor)) trail->close();
  }
}

void set_trails_aside(at::TensorList dry_results) {
  if (!std::ranges::all_of(dry_results, is_plain)) return close_trails();
  this_thread().trails_aside = std::make_shared<TrailsAside>(dry_results);
}

void resume_trails(at::TensorList results) {
  if (const auto aside = std::exchange(this_thread().trails_aside, nullptr)) aside->resume(results);
}

void open_trail(const Call& call, Values arguments, TrailStart start) {
  Tensors results;
  call.visit_results([&](const at::Tensor& result) { results.push_back(result); });
  if (results.size() != 1 || !is_plain(results[0]) || results[0].dim() < -start.outputs_from_end)
    return;
  const auto trail = std::make_shared<Trail>(std::move(start));
  trail->note_layers_result(results[0]);
  trail->begin(call.op(), arguments);
  trail->add_results(results);
  this_thread().trails.push_back(trail);
  // In inference mode, a view does not keep its base alive.
  if (results[0].is_inference()) this_thread().trail_of_inference = trail;
}

bool has_open_trails_anywhere() {
  return open_trails.load(std::memory_order_relaxed) != 0;
}

void follow_trails(const c10::OperatorHandle& op, const Plan& plan, const Stack& stack,
                   c10::function_ref<void()> run) {
  if (internals::is_running_fake_tensors()) return run();  // those have no values to pass on
  const Trails trails = trails_of_thread();
  const size_t first = stack.size() - plan.argument_count;
  const bool may_go_on =
      internals::backward_pass_id() < 0 && !operators_are_observed() && !is_any_capture_under_way();
  for (const auto& trail : trails) {
    may_go_on ? trail->before(op, plan, Values(stack).slice(first)) : trail->close();
  }
  run();
  for (const auto& trail : trails) {
    if (trail->is_open()) trail->after(Values(stack).slice(first));
  }
}

}  // namespace dropcast::precision
