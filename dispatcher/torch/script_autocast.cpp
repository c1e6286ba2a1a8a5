#include "dispatcher/torch/script_autocast.h"

#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/runtime/custom_operator.h>

#include <map>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

namespace script = torch::jit;

ScriptListeners script_listeners{};
void (*real_autocast_pass)(const std::shared_ptr<script::Graph>&) = nullptr;

bool is_autocast(const script::Value& object) {
  const auto type = object.type()->cast<c10::ClassType>();
  return type && type->name() && type->name()->qualifiedName().starts_with("__torch__.torch.") &&
         type->name()->name() == "autocast";
}

void insert_scopes(script::Block& block) {
  script::Graph& graph = *block.owningGraph();
  std::map<const script::Value*, script::Value*> open_scopes;
  for (script::Node* const node : block.nodes()) {
    for (script::Block* const inner : node->blocks()) insert_scopes(*inner);
    const bool enters = node->kind() == c10::prim::Enter;
    if ((!enters && node->kind() != c10::prim::Exit) || !is_autocast(*node->input())) continue;
    const script::WithInsertPoint before(node);
    script::Value*& scope = open_scopes[node->input()];
    if (enters) {
      scope =
          graph.insert(c10::Symbol::fromQualString("dropcast::enter_autocast"), {node->input()});
    } else if (scope != nullptr) {
      graph.insert(c10::Symbol::fromQualString("dropcast::leave_autocast"), {scope});
    }
  }
}

void autocast_pass(const std::shared_ptr<script::Graph>& graph) {
  script_listeners.is_on() ? insert_scopes(*graph->block()) : real_autocast_pass(graph);
}

int (*real_specialization)(const void* function) = nullptr;

// A function keeps an optimised graph for each setting of PyTorch's two flags. Ours takes the place
// of that for both flags on, whose work it does too.
int specialization(const void* function) {
  constexpr int kBothFlagsOn = 3;
  return script_listeners.is_on() ? kBothFlagsOn : real_specialization(function);
}

void enter_script_scope(script::Stack& stack) {
  const auto object = script::pop(stack).toObject();
  const ScriptScope scope{c10::Device(object->getAttr("device").toStringRef()).type(),
                          object->getAttr("fast_dtype").toScalarType(),
                          object->getAttr("_enabled").toBool()};
  stack.push_back(c10::IValue::make_capsule(script_listeners.enter(scope)));
}

}  // namespace

void run_scopes_in_scripts(const ScriptListeners& listeners) {
  script_listeners = listeners;
  // Nothing is moved past an operator that may have side effects. The last use of a value frees it.
  constexpr auto kHasEffects = c10::AliasAnalysisKind::CONSERVATIVE;
  const script::RegisterOperators operators(
      {script::Operator("dropcast::enter_autocast(Any scope) -> Capsule", enter_script_scope,
                        kHasEffects),
       script::Operator(
           "dropcast::leave_autocast(Capsule scope) -> ()",
           [](script::Stack& stack) { stack.pop_back(); }, kHasEffects)});
  Patch("jit::Autocast").interpose(real_autocast_pass, autocast_pass);
  Patch("currentSpecialization").interpose(real_specialization, specialization);
}

}  // namespace dropcast::internals
