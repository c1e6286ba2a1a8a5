#include "dispatcher/internals/training_entries.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/engine.h>

#include <array>
#include <string>
#include <type_traits>
#include <utility>

#include "dispatcher/internals/import_slots.h"

namespace dropcast::internals {
namespace {

using Edges = std::vector<torch::autograd::Edge>;
using Tensors = std::vector<at::Tensor>;

// Member functions are used as the free functions that they are in the Itanium ABI.
using Step = at::Tensor(void*, Closure);

constexpr const char* kExecute =
    "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_"
    "EEbbbS7_";
constexpr auto kOptimizers =
    std::to_array<std::string_view>({"Adagrad", "Adam", "AdamW", "LBFGS", "RMSprop", "SGD"});

BackwardHandler backward_handler = nullptr;
StepHandler step_handler = nullptr;

std::array<Step*, kOptimizers.size()> optimizer_steps{};

// Any other change to the signature fails to compile.
template <typename Member>
struct EngineEntry;

template <typename... Flag>
struct EngineEntry<Tensors (torch::autograd::Engine::*)(const Edges&, const Tensors&, bool, bool,
                                                        bool, const Edges&, Flag...)> {
  static_assert(sizeof...(Flag) <= 1 && (std::is_same_v<Flag, bool> && ...));

  static std::string symbol() { return kExecute + std::string(sizeof...(Flag), 'b'); }

  static Tensors execute(void* engine, const Edges& roots, const Tensors& seeds, bool keeps_graph,
                         bool creates_graph, bool accumulates, const Edges& wanted, Flag... flag) {
    return backward_handler(
        {engine, roots, seeds, keeps_graph, creates_graph, accumulates, wanted, flag...});
  }
  static Tensors run(const BackwardPass& pass) {
    return original(pass.engine, pass.roots, pass.seeds, pass.keeps_graph, pass.creates_graph,
                    pass.accumulates, pass.wanted, Flag{pass.forbids_fan_in}...);
  }

  static inline decltype(&execute) original = nullptr;
};
using Entry = EngineEntry<decltype(&torch::autograd::Engine::execute)>;

template <size_t kIndex>
at::Tensor step(void* optimizer, Closure closure) {  // NOLINT(performance-unnecessary-value-param)
  return step_handler(kOptimizers[kIndex], closure, [&](Closure passed) {
    return optimizer_steps[kIndex](optimizer, std::move(passed));
  });
}

// A virtual function is reached through its class's table, or directly where the type is known.
template <typename Function>
bool redirect(const char* table, const char* symbol, std::string_view callers, Function*& original,
              Function* replacement) {
  void* const address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr) return false;
  original = reinterpret_cast<Function*>(address);
  redirect_import(callers, symbol, reinterpret_cast<void*>(replacement));
  return redirect_virtual(table, address, reinterpret_cast<void*>(replacement));
}

template <size_t... kIndices>
void redirect_steps(std::index_sequence<kIndices...> /*indices*/) {
  const std::array<Step*, sizeof...(kIndices)> replacements{step<kIndices>...};
  for (size_t i = 0; i < kOptimizers.size(); ++i) {
    const std::string type =
        fmt::format("N5torch5optim{}{}", kOptimizers[i].size(), kOptimizers[i]);
    redirect(fmt::format("_ZTV{}E", type).c_str(),
             fmt::format("_Z{}4stepESt8functionIFN2at6TensorEvEE", type).c_str(), "",
             optimizer_steps[i], replacements[i]);
  }
}

}  // namespace

Tensors BackwardPass::run() const {
  return Entry::run(*this);
}

bool take_over_training(BackwardHandler backward, StepHandler step) {
  backward_handler = backward;
  step_handler = step;
  // Python has optimizers of its own, and searching every library takes a while.
  if (!has_python_bindings()) redirect_steps(std::make_index_sequence<kOptimizers.size()>());
  return redirect("_ZTVN5torch8autograd6EngineE", Entry::symbol().c_str(), kPythonBindings,
                  Entry::original, Entry::execute);
}

}  // namespace dropcast::internals
