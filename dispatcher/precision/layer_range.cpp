#include "dispatcher/precision/layer_range.h"

#include <c10/util/hash.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "dispatcher/call/operands.h"
#include "dispatcher/precision/scaled_node.h"
#include "dispatcher/state/attachment.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/stack_fingerprint.h"
#include "support/forks.h"

namespace dropcast::scaling {
namespace {

struct Ranges {
  std::mutex mutex;
  std::unordered_map<size_t, std::shared_ptr<LayerRange>> by_place;
  std::vector<std::pair<DeviceFlag, const Site*>> flags;
  std::vector<const Site*> overflows;
};

Ranges& ranges() {
  return per_process<Ranges>();
}

// Once for each line, however many layers it calls.
void tell_of(Misfit misfit, const Site& site) {
  constexpr std::array kWhatHappened{"overflowed fp16's safe range",
                                     "overflowed fp16's safe range and was clipped",
                                     "has values that are too small for fp16",
                                     "has a gradient whose rows are too far apart for fp16"};
  const auto is_same_line = [&](const Site* other) {
    return fp32_rule_for(*other) == fp32_rule_for(site);
  };
  {
    const std::lock_guard lock(ranges().mutex);
    if (std::ranges::any_of(ranges().overflows, is_same_line)) return;
    ranges().overflows.push_back(&site);
  }
  tell_user(fmt::format("{} {}, so that layer now runs in fp32. The rule {} makes that permanent",
                        site.operator_name, kWhatHappened.at(static_cast<size_t>(misfit)),
                        fp32_rule_for(site)));
}

// A C++ job has no stack to go by, and one line may serve layers of many widths.
std::shared_ptr<LayerRange> range_of_place(const Call& call) {
  size_t place = c10::get_hash(internals::stack_fingerprint().value_or(0), call.plan().name);
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.role == Role::weight) place = c10::hash_combine(place, tensor.numel());
  });
  const std::lock_guard lock(ranges().mutex);
  std::shared_ptr<LayerRange>& range = ranges().by_place[place];
  if (!range) range = std::make_shared<LayerRange>();
  return range;
}

}  // namespace

std::shared_ptr<LayerRange> LayerRange::of(const Call& call) {
  std::shared_ptr<LayerRange> range;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    // An input can be a leaf too, and a new one at each call.
    const bool is_weight = slot.role == Role::weight && is_parameter(tensor);
    if (range || (!is_weight && !is_python_parameter(tensor))) return;
    LayerRange* const own = attach(base_of(tensor), &Attachment::range);
    if (own != nullptr) range = own->shared_from_this();
  });
  if (!range) range = range_of_place(call);
  if (range->site_ == nullptr) range->site_ = &current_site(call.plan().name);
  return range;
}

bool LayerRange::is_wide() {
  std::unique_lock lock(mutex_);
  const bool is_news = !is_misfit_ && flag_ && flag_->is_raised();
  is_misfit_ = is_misfit_ || is_news;
  const bool is_wide = is_wide_.decide(is_misfit_);
  lock.unlock();
  if (is_news) tell_of(Misfit::clipped_overflow, *site_);
  return is_wide;
}

// A recomputation must choose as its first run did, and a capture forbids the wait.
bool LayerRange::is_due_for_trial(c10::Device device) const {
  return trials_.load(std::memory_order_relaxed) < kTriedCalls &&
         internals::backward_pass_id() < 0 && !is_capturing(current_stream(device));
}

std::optional<DeviceFlag> LayerRange::flag_on(c10::Device device) {
  if (!device.is_cuda()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (flag_) return flag_;
  flag_ = DeviceFlag::make(device);
  const std::lock_guard all(ranges().mutex);
  if (flag_) ranges().flags.emplace_back(*flag_, site_);
  return flag_;
}

void LayerRange::note_misfit(Misfit misfit) {
  std::unique_lock lock(mutex_);
  is_misfit_ = true;
  const bool must_wait = is_wide_.is_held();
  lock.unlock();
  tell_of(misfit == Misfit::overflow && must_wait ? Misfit::clipped_overflow : misfit, *site_);
}

void LayerRange::note_call() {
  const std::lock_guard lock(mutex_);
  is_wide_.note_call();
}

void forget_places() {
  const std::lock_guard lock(ranges().mutex);
  ranges().by_place.clear();
}

Statistics statistics() {
  std::unique_lock lock(ranges().mutex);
  const auto flags = ranges().flags;
  lock.unlock();
  for (const auto& [flag, site] : flags) {
    if (flag.is_raised()) tell_of(Misfit::clipped_overflow, *site);
  }
  lock.lock();
  return {reported_scale(), ranges().overflows};
}

}  // namespace dropcast::scaling
