#include "dispatcher/tensors/operator.h"

#include <string>
#include <string_view>
#include <utility>

namespace dropcast {
namespace {

constinit OperatorDefinition* newest_definition = nullptr;

}  // namespace

OperatorDefinition::OperatorDefinition(const char* schema) noexcept
    : schema_(schema), older_(std::exchange(newest_definition, this)) {}

void OperatorDefinition::register_all() {
  // It is never undone, since other threads may be inside a kernel at exit.
  static auto* const library =
      new torch::Library(torch::Library::DEF, "_dropcast", std::nullopt, __FILE__, __LINE__);
  for (OperatorDefinition* each = newest_definition; each != nullptr; each = each->older_) {
    const std::string_view schema = each->schema_;
    const std::string name = "_dropcast::" + std::string(schema.substr(0, schema.find('(')));
    library->def(each->schema_);
    library->impl(name.c_str(),
                  torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd, each->kernel()));
    each->bind(c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), ""));
  }
}

}  // namespace dropcast
