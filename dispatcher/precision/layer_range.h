// What has been learnt of whether each layer fits fp16. See Note [The guard].
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dispatcher/call/call.h"
#include "dispatcher/plan/sites.h"
#include "dispatcher/precision/keep_finite.h"
#include "dispatcher/precision/steady_choice.h"
#include "policies/scaling.h"

namespace dropcast::scaling {

enum class Misfit : uint8_t {
  overflow,
  clipped_overflow,  // the job has been given the result
  underflow,
  lost_rows,  // of the gradient
};

class LayerRange : public std::enable_shared_from_this<LayerRange> {
 public:
  // It belongs to the call's first parameter, or else to the place in the job that it comes from.
  static std::shared_ptr<LayerRange> of(const Call& call);

  // Whether this call is to run in fp32.
  bool is_wide();
  bool is_due_for_trial(c10::Device device) const;
  // True for the first.
  bool note_trial() { return trials_++ == 0; }
  // Nothing if the host has to look for overflows itself.
  std::optional<DeviceFlag> flag_on(c10::Device device);
  void note_misfit(Misfit misfit);
  // Before the operator runs in fp16 for the job.
  void note_call();

 private:
  std::atomic<const Site*> site_{nullptr};
  std::atomic<int> trials_{0};
  std::mutex mutex_;
  std::optional<DeviceFlag> flag_;
  bool is_misfit_ = false;
  precision::SteadyChoice<bool> is_wide_{false};
};

// Layers with no parameter start afresh.
void forget_places();

struct Statistics {
  std::optional<double> scale;
  std::vector<const Site*> overflows;
};
// The user is told of overflows that no later call of their layer has noticed.
Statistics statistics();

}  // namespace dropcast::scaling
