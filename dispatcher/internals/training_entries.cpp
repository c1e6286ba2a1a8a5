#include "dispatcher/internals/training_entries.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/engine.h>

#include <array>
#include <string>
#include <type_traits>
#include <utility>

#include "dispatcher/internals/patches.h"

namespace dropcast::internals {
namespace {

using Edges = std::vector<torch::autograd::Edge>;
using Tensors = std::vector<at::Tensor>;

// Member functions are used as the free functions that they are in the Itanium ABI.
using Step = at::Tensor(void*, Closure);

constexpr Patch kExecute("Engine::execute");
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

  static std::string symbol() { return kExecute.row().symbol + std::string(sizeof...(Flag), 'b'); }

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
void redirect(Patch function, const std::string& symbol, Patch table,
              const std::string& table_symbol, Function*& original, Function* replacement) {
  void* const address = dlsym(RTLD_DEFAULT, symbol.c_str());
  if (!function.record(address != nullptr)) return;
  original = reinterpret_cast<Function*>(address);
  redirect_import(function.row().callers, symbol, reinterpret_cast<void*>(replacement));
  table.record(
      redirect_virtual(table_symbol.c_str(), address, reinterpret_cast<void*>(replacement)));
}

template <size_t... kIndices>
void redirect_steps(std::index_sequence<kIndices...> /*indices*/) {
  const std::array<Step*, sizeof...(kIndices)> replacements{step<kIndices>...};
  constexpr Patch kStep("Optimizer::step");
  constexpr Patch kTables("Optimizer tables");
  for (size_t i = 0; i < kOptimizers.size(); ++i) {
    const auto symbol_of = [name = kOptimizers[i]](Patch patch) {
      return fmt::format(fmt::runtime(patch.row().symbol), name.size(), name);
    };
    redirect(kStep, symbol_of(kStep), kTables, symbol_of(kTables), optimizer_steps[i],
             replacements[i]);
  }
}

}  // namespace

Tensors BackwardPass::run() const {
  return Entry::run(*this);
}

void take_over_training(BackwardHandler backward, StepHandler step) {
  backward_handler = backward;
  step_handler = step;
  // Python has optimizers of its own, and searching every library takes a while.
  if (!has_python_bindings()) redirect_steps(std::make_index_sequence<kOptimizers.size()>());
  constexpr Patch kTable("Engine table");
  redirect(kExecute, Entry::symbol(), kTable, kTable.row().symbol, Entry::original, Entry::execute);
}

std::string_view optimizer_of_region(std::string_view name) {
  constexpr std::string_view kPrefix = "Optimizer.step#";
  if (!name.starts_with(kPrefix)) return {};
  name.remove_prefix(kPrefix.size());
  return name.substr(0, name.rfind(".step"));
}

}  // namespace dropcast::internals
