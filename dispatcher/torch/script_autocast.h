// TorchScript runs no torch.autocast scope. A pass of its own inserts casts instead, by other rules
// than dropcast's, and leaves no trace of a block that is disabled.
#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/ScalarType.h>
#include <c10/util/intrusive_ptr.h>

namespace torch {
class CustomClassHolder;
}

namespace dropcast::internals {

struct ScriptScope {
  c10::DeviceType device;
  c10::ScalarType dtype;
  bool is_enabled;
};

struct ScriptListeners {
  bool (*is_on)();
  // The scope lasts as long as the result, so that an exception ends it too.
  c10::intrusive_ptr<torch::CustomClassHolder> (*enter)(const ScriptScope& scope);
};

// Code that is optimised while `is_on` says so enters its scopes as it runs. What is saved to a
// file stays as it was.
void run_scopes_in_scripts(const ScriptListeners& listeners);

}  // namespace dropcast::internals
