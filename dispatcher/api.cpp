// The backend's side of dropcast.h. No exception crosses it.
#include <unistd.h>

#include <stdexcept>
#include <string>

#include "dispatcher/cache/freed_weights.h"
#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/insight/check.h"
#include "dispatcher/insight/last_words.h"
#include "dispatcher/phase.h"
#include "dispatcher/queries.h"
#include "dispatcher/registration.h"
#include "dispatcher/relayout.h"
#include "dispatcher/scaling/passes.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scopes.h"
#include "dispatcher/settings.h"
#include "dispatcher/shim/backend.h"
#include "dispatcher/threads.h"
#include "kernels/device.h"

namespace dropcast::api {
namespace {

constexpr int kBadSettingExitCode = 2;

const char* kept(std::string text) {
  thread_local std::string latest;
  latest = std::move(text);
  return latest.c_str();
}

template <typename Action>
const char* error_of(Action action) {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return kept(error.what());
  }
}

Dtype dtype_for(Precision precision, DeviceSet devices) {
  if (precision == Precision::automatic && devices.cuda) {
    static const bool has_bf16 = kernels::gpus_have_bf16();
    return has_bf16 ? Dtype::BFloat16 : Dtype::Half;
  }
  return precision == Precision::fp16 ? Dtype::Half : Dtype::BFloat16;
}

Setting setting_for(const char* dtype, const char* devices) {
  Precision precision =
      options().precision == Precision::off ? Precision::automatic : options().precision;
  if (dtype != nullptr) precision = parse_precision("dtype", dtype);
  const DeviceSet served =
      devices == nullptr ? options().devices : parse_devices("devices", devices);
  if (precision == Precision::off)
    return process_setting() == Setting() ? Setting() : Setting::dormant();
  register_backend();
  const Setting setting(served, dtype_for(precision, served));
  if (setting.dtype() == Dtype::Half) scaling::install();
  return setting;
}

void switch_process(Setting setting) {
  if (setting != process_setting()) scaling::forget_passes();
  set_process_setting(setting);
  repairs_only = false;
  scaling::note_own_scaler(false);
  resume_relaying();
  freed_weights::forget();
  weight_cache::expire_all();
}

const char* enable(const char* dtype, const char* devices) {
  return error_of([&] {
    switch_process(setting_for(dtype, devices));
    sync_thread();
  });
}

const char* disable() {
  return enable("off", nullptr);
}

const char* open(const char* dtype, const char* devices, dropcast_scope* scope) {
  return error_of([&] {
    const Setting setting = setting_for(dtype, devices);
    sync_thread();
    const Setting before = thread_setting();
    // While the thread was off, nothing watched its writes.
    if (setting.is_on() && !before.is_on()) weight_cache::expire_all();
    // Switching off inside a job that is on leaves the repairs on: its tensors are lowered.
    open_scope(setting.is_on() ? setting : before.fenced(), *scope);
  });
}

const char* close(const dropcast_scope* scope) {
  return error_of([&] { close_scope(*scope); });
}

const char* clear_cache() {
  return error_of(weight_cache::expire_all);
}

const char* set_rules(const char* text) {
  return error_of([&] {
    UserRules rules = text == nullptr ? options().rules : UserRules::from_setting(text);
    check_operator_names(rules);
    put_in_force(std::move(rules));
  });
}

const char* query(const char* topic, const char** json) {
  return error_of([&] { *json = kept(answer_query(topic)); });
}

void obey_environment() {
  const char* error = error_of([] {
    load_options();
    check_operator_names(user_rules());
    prepare_last_words();
    check::set_on(options().checks);
  });
  if (error != nullptr) {
    tell_user(error);
    _exit(kBadSettingExitCode);
  }
  if (options().precision == Precision::off) return;
  // No sync_thread: this may run inside an operator's dispatch, which has read its kernel table.
  error = error_of([] { switch_process(setting_for(nullptr, nullptr)); });
  if (error != nullptr) tell_user(std::string("not casting: ") + error);
}

}  // namespace
}  // namespace dropcast::api

const dropcast_backend* dropcast_backend_start() {
  namespace api = dropcast::api;
  static constexpr dropcast_backend kBackend{api::enable,   api::disable,     api::open,
                                             api::close,    api::clear_cache, api::query,
                                             api::set_rules};
  api::obey_environment();
  return &kBackend;
}
