#include "dispatcher/torch/dlpack.h"

#include <ATen/DLConvertor.h>
#include <dlfcn.h>

#include <string>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

void (*before_export)(const at::Tensor&) = nullptr;

// `kWhich` only gives each hook its own `real`.
template <int kWhich, typename Function>
struct ExportHook;

template <int kWhich, typename Result, typename... Rest>
struct ExportHook<kWhich, Result(const at::Tensor&, Rest...)> {
  static Result call(const at::Tensor& tensor, Rest... rest) {
    before_export(tensor);
    return real(tensor, rest...);
  }

  // By name, since not every release declares each of them.
  static void install(Patch patch) {
    constexpr bool kHasFlag = (std::is_same_v<Rest, bool> || ...);
    const std::string symbol = std::string(patch.row().symbol) + (kHasFlag ? "b" : "");
    real = reinterpret_cast<decltype(real)>(dlsym(RTLD_DEFAULT, symbol.c_str()));
    patch.record(real != nullptr &&
                 redirect_import(patch.row().callers, symbol, reinterpret_cast<void*>(call)) > 0);
  }

  static inline Result (*real)(const at::Tensor&, Rest...) = nullptr;
};

}  // namespace

void call_before_dlpack_exports(void (*action)(const at::Tensor&)) {
  before_export = action;
  ExportHook<0, decltype(at::toDLPack)>::install("toDLPack");
  ExportHook<1, decltype(at::toDLPackVersioned)>::install("toDLPackVersioned");
  ExportHook<2, decltype(at::toDLPackVersioned)>::install("toDLPack, read-only");
  ExportHook<3, decltype(at::toDLPackNonOwning)>::install("toDLPackNonOwning");
}

}  // namespace dropcast::internals
