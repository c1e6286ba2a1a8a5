// The backend's side of dropcast.h. No exception crosses it.
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <stdexcept>
#include <string>

#include "dispatcher/api/backend.h"
#include "dispatcher/api/queries.h"
#include "dispatcher/api/torch_ops.h"
#include "dispatcher/intercept/foreign_code.h"
#include "dispatcher/intercept/registration.h"
#include "dispatcher/intercept/training_loop.h"
#include "dispatcher/report/check.h"
#include "dispatcher/report/exit_report.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/state/scopes.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast::api {
namespace {

constexpr int kBadSettingExitCode = 2;
static_assert(sizeof(OpenScope) <= sizeof(dropcast_scope));

std::atomic<bool> has_been_switched{false};
// An `outputs=` rule overrides this mode, and it comes back if that rule is removed.
std::atomic<Mode> asked_of_process{Mode()};

// The text stays valid until the thread's next call.
const char* reply_with(std::string text) {
  return (this_thread().reply = std::move(text)).c_str();
}

template <typename Action>
const char* error_of(Action action) {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return reply_with(error.what());
  }
}

bool has_gpus_with_bf16() {
  static const bool has_them = gpus_have_bf16();
  return has_them;
}

void register_once() {
  // After the first call a static takes no lock, so a forked child cannot inherit a held one. If
  // registering throws, the next call tries again.
  [[maybe_unused]] static const bool registered = [] {
    register_backend();
    define_torch_ops();
    return true;
  }();
}

Mode mode_for(const char* dtype, const char* devices, const char* outputs, bool fp32_by_default) {
  const bool fp32_outputs =
      outputs == nullptr ? fp32_by_default : parse_fp32_outputs("outputs", outputs);
  Precision precision =
      options().precision == Precision::off ? Precision::automatic : options().precision;
  if (dtype != nullptr) precision = parse_precision("dtype", dtype);
  const DeviceSet served =
      devices == nullptr ? options().devices : parse_devices("devices", devices);
  if (precision == Precision::off) return {};
  register_once();
  Mode mode(served, precision == Precision::fp16 ? Dtype::Half : Dtype::BFloat16);
  // fp16 can lose an operand's small rows unnoticed, so it is no default.
  if (precision == Precision::automatic && served.cuda && !has_gpus_with_bf16())
    mode = mode.in_fp16_if_asked();
  if (precision == Precision::fp8) mode = mode.with_fp8();
  if (mode.dtype() == Dtype::Half) Job::learn(Fact::has_had_fp16);
  return mode.with_lowered_outputs(!fp32_outputs);
}

Mode under_rules(Mode mode) {
  return mode.with_lowered_outputs(
      !user_rules().fp32_outputs().value_or(!mode.has_lowered_outputs()));
}

void switch_process(Mode mode) {
  const ProfilerRange range("dropcast::switch");
  has_been_switched = true;
  asked_of_process = mode;
  set_process_mode(under_rules(mode));
  if (mode.is_on()) watch_addresses();
  training_loop::start_afresh();
}

const char* enable(const char* dtype, const char* devices, const char* outputs) {
  return error_of([&] {
    switch_process(mode_for(dtype, devices, outputs, options().fp32_outputs));
    sync_thread();
  });
}

const char* disable() {
  return enable("off", nullptr, nullptr);
}

const char* open(const char* dtype, const char* devices, const char* outputs,
                 dropcast_scope* scope) {
  return error_of([&] {
    sync_thread();
    const Mode before = thread_mode();
    const Mode mode =
        mode_for(dtype, devices, outputs,
                 before.is_on() ? !before.has_lowered_outputs() : options().fp32_outputs);
    const ProfilerRange range("dropcast::switch");
    if (mode.is_on()) watch_addresses();
    // While the thread was off, nothing watched its writes.
    if (mode.is_on() && !before.is_on()) weight_cache::expire_all();
    // Switching off inside a job that is on leaves the repairs on.
    const OpenScope opened =
        open_scope(mode.is_on() ? under_rules(mode) : before.with_cast_disabled());
    std::memcpy(scope, &opened, sizeof(opened));
  });
}

const char* close(const dropcast_scope* scope) {
  OpenScope opened{};
  std::memcpy(static_cast<void*>(&opened), scope, sizeof(opened));
  return error_of([&] { close_scope(opened); });
}

const char* clear_cache() {
  return error_of(weight_cache::expire_all);
}

const char* set_rules(const char* text) {
  return error_of([&] {
    UserRules rules = text == nullptr ? options().rules : UserRules::from_setting(text);
    check_operator_names(rules);
    put_in_force(std::move(rules));
    set_process_mode(under_rules(asked_of_process));
  });
}

const char* set_check(int on) {
  return error_of([&] {
    if (on != 0) check::forget_findings();
    check::set_on(on != 0);
  });
}

const char* query(const char* topic, const char** json) {
  return error_of([&] { *json = reply_with(answer_query(topic)); });
}

void read_settings() {
  const char* const error = error_of([] {
    load_options();
    check_operator_names(user_rules());
    prepare_exit_report();
    check::set_on(options().checks);
  });
  if (error != nullptr) {
    tell_user(error);
    _exit(kBadSettingExitCode);
  }
}

void obey_variable() {
  if (options().precision == Precision::off || has_been_switched.exchange(true)) return;
  // This may run inside the dispatch of an operator that has already read its table of kernels, so
  // the thread's keys must not change here. They follow at its next operator.
  const char* const error =
      error_of([] { switch_process(mode_for(nullptr, nullptr, nullptr, options().fp32_outputs)); });
  if (error != nullptr) tell_user(std::string("not casting: ") + error);
}

}  // namespace
}  // namespace dropcast::api

const dropcast_backend* dropcast_backend_start() {
  namespace api = dropcast::api;
  static constexpr dropcast_backend kBackend{api::enable,    api::disable,     api::open,
                                             api::close,     api::clear_cache, api::query,
                                             api::set_rules, api::set_check,   api::obey_variable};
  api::read_settings();
  return &kBackend;
}

void dropcast_backend_watch() {
  dropcast::watch_addresses_early();
}
