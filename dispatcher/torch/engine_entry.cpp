#include "dispatcher/torch/engine_entry.h"

#include <dlfcn.h>
#include <torch/csrc/autograd/engine.h>

#include <string>
#include <type_traits>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

using Edges = std::vector<torch::autograd::Edge>;
using Tensors = std::vector<at::Tensor>;

constexpr Patch kExecute("Engine::execute");

BackwardHandler backward_handler = nullptr;

// Member functions are used as the free functions that they are in the Itanium ABI.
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

}  // namespace

Tensors BackwardPass::run() const {
  return Entry::run(*this);
}

// A virtual function is reached through its class's table, or directly where the type is known.
void take_over_passes(BackwardHandler handler) {
  backward_handler = handler;
  void* const original = dlsym(RTLD_DEFAULT, Entry::symbol().c_str());
  if (!kExecute.record(original != nullptr)) return;
  Entry::original = reinterpret_cast<decltype(Entry::original)>(original);
  void* const replacement = reinterpret_cast<void*>(Entry::execute);
  redirect_import(kExecute.row().callers, Entry::symbol(), replacement);
  constexpr Patch kTable("Engine table");
  kTable.record(redirect_virtual(kTable.row().symbol, original, replacement));
}

}  // namespace dropcast::internals
