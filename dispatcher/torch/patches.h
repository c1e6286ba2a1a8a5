// Every function of PyTorch's that dropcast stands in for, and what is lost without it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "dispatcher/torch/import_slots.h"

namespace dropcast::internals {

struct PatchRow {
  std::string_view name;
  const char* callers;  // part of the path of the libraries whose import slots are redirected
  const char* symbol;
  std::string_view loss;
  bool is_optional = false;  // some supported releases of torch have no such function
};

namespace patch_table {

constexpr const char* kAll = "";
constexpr const char* kPython = kPythonBindings;
constexpr const char* kCuda = "libtorch_cuda.so";
constexpr const char* kDriver = "libcuda.so.1";
constexpr const char* kTorch = "libtorch_";
constexpr const char* kNoSlot = nullptr;  // a row of a virtual table, or of Python's method table

constexpr bool kOptional = true;

constexpr std::string_view kThreads = "other threads are cast only after their own enable()";
constexpr std::string_view kAutocast = "torch.autocast scopes may be misread";
constexpr std::string_view kDlpack = "writes through DLPack are missed; set DROPCAST_CACHE=off";
constexpr std::string_view kAddresses = "nothing is fused, and writes by address are missed";
constexpr std::string_view kForeign = "extensions may get stale values; set DROPCAST_FUSION=off";
constexpr std::string_view kGraphs = "CUDA graphs' writes are missed; set DROPCAST_CACHE=off";
constexpr std::string_view kStreams = "a side stream may read a result too early";
constexpr std::string_view kPasses = "fp16 gradients are not scaled; use bf16 or a GradScaler";

constexpr std::string_view kFusion = "no operators are fused";
constexpr std::string_view kReplay = "nothing is replayed";
constexpr std::string_view kSomeReplay = "less is replayed";
constexpr std::string_view kOtherWaits = "other libraries' waits may fail; set DROPCAST_REPLAY=off";

constexpr auto kRows = std::to_array<PatchRow>({
    // Code that reads an extern thread_local first calls this weak symbol, if it is defined.
    {"thread keys", kAll, "_ZTHN3c104impl26raw_local_dispatch_key_setE", kThreads},

    {"is_autocast_enabled", kPython, "_ZN2at8autocast19is_autocast_enabledEN3c1010DeviceTypeE",
     kAutocast},
    {"get_autocast_dtype", kPython, "_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE",
     kAutocast},
    {"is_autocast_cache_enabled", kPython, "_ZN2at8autocast25is_autocast_cache_enabledEv",
     kAutocast},
    {"set_autocast_cache_enabled", kPython, "_ZN2at8autocast26set_autocast_cache_enabledEb",
     kAutocast},
    {"set_autocast_enabled", kPython, "_ZN2at8autocast20set_autocast_enabledEN3c1010DeviceTypeEb",
     kAutocast},
    {"increment_nesting", kPython, "_ZN2at8autocast17increment_nestingEv", kAutocast},
    {"decrement_nesting", kPython, "_ZN2at8autocast17decrement_nestingEv", kAutocast},
    {"pop_hooks", kPython, "_ZN2at23SavedTensorDefaultHooks9pop_hooksEv",
     "saved-tensor hooks may run twice in fp16, or get a freed copy"},
    {"toDLPack", kPython, "_ZN2at8toDLPackERKNS_6TensorE", kDlpack},
    {"toDLPackVersioned", kPython, "_ZN2at17toDLPackVersionedERKNS_6TensorE", kDlpack},
    {"toDLPack, read-only", kPython, "_ZN2at25toDLPackVersionedReadOnlyERKNS_6TensorE", kDlpack,
     kOptional},
    // Newer releases add a flag, and so a `b`.
    {"toDLPackNonOwning", kPython, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor", kDlpack},
    {"scalar_tensor_static", kPython,
     "_ZN2at6detail20scalar_tensor_staticERKN3c106ScalarESt8optionalINS1_10ScalarTypeEES5_INS1_"
     "6DeviceEE",
     "x[mask] = -1e9 raises in fp16"},
    {"check_variable_result", kPython,
     "_ZN5torch8autograd21check_variable_resultERKN2at10TensorBaseES4_RKNSt7__cxx1112basic_"
     "stringIcSt11char_traitsIcESaIcEEE",
     "a hook that returns fp32 for a 16-bit tensor raises"},

    // It is only called, but no method is replaced without it.
    {"translate_exception", kNoSlot,
     "_ZN5torch29translate_exception_to_pythonERKNSt15__exception_ptr13exception_ptrE", kAddresses},
    {"Tensor.data_ptr", kNoSlot, "data_ptr", kAddresses},
    {"Tensor.const_data_ptr", kNoSlot, "const_data_ptr", kAddresses, kOptional},
    {"Tensor.untyped_storage", kNoSlot, "untyped_storage", kAddresses},
    // The typed accessors are templates, whose names are looked up by address.
    {"typed data_ptr", "libtorch_cpu.so", "", kForeign},
    {"aoti_torch_get_data_ptr", "libtorch_cpu.so", "aoti_torch_get_data_ptr", kForeign},
    {"torch_get_const_data_ptr", "libtorch_cpu.so", "torch_get_const_data_ptr", kForeign},
    {"torch_get_mutable_data_ptr", "libtorch_cpu.so", "torch_get_mutable_data_ptr", kForeign},
    {"saved-tensor hooks", kNoSlot, "", "hooks on saved tensors may get 16-bit copies"},
    {"jit::Autocast", "libtorch_cpu.so", "_ZN5torch3jit8AutocastERKSt10shared_ptrINS0_5GraphEE",
     "torch.autocast blocks in TorchScript have no effect"},
    {"currentSpecialization", "libtorch_cpu.so",
     "_ZNK5torch3jit13GraphFunction21currentSpecializationEv",
     "torch.autocast blocks in TorchScript have no effect"},
    // It is only called.
    {"philox_cuda_state", kCuda, "_ZN2at17CUDAGeneratorImpl17philox_cuda_stateEm",
     "dropout is not fused in CUDA graphs"},
    {"cudaGraphLaunch", kCuda, "cudaGraphLaunch", kGraphs},
    {"cudaStreamEndCapture", kCuda, "cudaStreamEndCapture", kGraphs},
    {"cudaStreamBeginCapture", kCuda, "cudaStreamBeginCapture", kGraphs},
    // Not libtorch's own changes of stream: NCCL's streams are none of the job's.
    {"setCurrentCUDAStream", kPython, "_ZN3c104cuda20setCurrentCUDAStreamENS0_10CUDAStreamE",
     kStreams},
    {"setCurrentStream", kPython, "_ZN2at11accelerator16setCurrentStreamEN3c106StreamE", kStreams},
    {"userEnabledCuDNNSDP", kCuda, "_ZNK2at7Context19userEnabledCuDNNSDPEv",
     "small attention costs the host more"},
    {"allocators", kNoSlot, "", "no weight is cached, and less is fused"},
    {"CUDA allocator", kNoSlot, "", "cached copies are not given up when memory runs out"},
    // For the first seven, `callers` is the library that defines them.
    {"Engine::ready_queue", "libtorch_cpu.so",
     "_ZN5torch8autograd6Engine11ready_queueESt10shared_ptrINS0_10ReadyQueueEEN3c106DeviceE",
     "backward passes cost the host more"},
    {"InputBuffer::add", "libtorch_cpu.so",
     "_ZN5torch8autograd11InputBuffer3addEmON2at6TensorERKSt8optionalIN3c106StreamEESA_PNS0_4NodeE",
     "sums of gradients are not fused"},
    {"is_cow_data_ptr", "libc10.so", "_ZN3c104impl3cow15is_cow_data_ptrERKNS_7DataPtrE", kFusion},
    {"isSharedStorageAlias", "libc10.so", "_ZN3c1020isSharedStorageAliasERKNS_7StorageES2_",
     kFusion},
    {"lazy_clone_storage", "libc10.so", "_ZN3c104impl3cow18lazy_clone_storageERNS_11StorageImplE",
     kFusion},
    {"resize_bytes_cpu", "libtorch_cpu.so", "_ZN2at6native16resize_bytes_cpuEPN3c1011StorageImplEm",
     kFusion},
    {"resize_bytes_cuda", kCuda, "_ZN2at6native17resize_bytes_cudaEPN3c1011StorageImplEm", kFusion},
    {"TensorImpl table", kNoSlot, "", kFusion},
    {"CUDAGuardImpl table", kNoSlot, "", kFusion},
    // Not libc10_cuda's calls: its allocator makes some, and must not be entered again.
    {"cudaEventRecord", kTorch, "cudaEventRecord", kFusion},
    {"cudaEventRecordWithFlags", kTorch, "cudaEventRecordWithFlags", kFusion},
    {"cudaStreamSynchronize", kTorch, "cudaStreamSynchronize", kFusion},
    {"cudaDeviceSynchronize", kTorch, "cudaDeviceSynchronize", kFusion},
    {"device_synchronize", kAll, "_ZN3c104cuda18device_synchronizeEv", kFusion},
    {"CUDAStream::synchronize", kAll, "_ZNK3c104cuda10CUDAStream11synchronizeEv", kFusion},
    {"CUDAStream::query", kAll, "_ZNK3c104cuda10CUDAStream5queryEv", kFusion},

    {"CUDA's functions", kNoSlot, "", kReplay},
    {"DynamicLibrary", kCuda, "_ZN2at14DynamicLibraryC1EPKcS2_b", kReplay},
    {"DynamicLibrary::sym", kCuda, "_ZN2at14DynamicLibrary3symEPKc", kReplay},
    {"CUDAStream::stream", "libc10_cuda.so", "_ZNK3c104cuda10CUDAStream6streamEv", kReplay},
    {"cuCtxSynchronize", kDriver, "cuCtxSynchronize", kOtherWaits},
    {"cuCtxSynchronize_v2", kDriver, "cuCtxSynchronize_v2", kOtherWaits, kOptional},
    {"cuGetProcAddress", kDriver, "cuGetProcAddress", kOtherWaits},
    {"cuGetProcAddress_v2", kDriver, "cuGetProcAddress_v2", kOtherWaits, kOptional},
    // Builds for CUDA 12 launch in another way, some have no cuDNN, and releases differ in cuBLAS.
    {"__cudaLaunchKernel", kCuda, "__cudaLaunchKernel", kSomeReplay, kOptional},
    {"cudaFuncSetAttribute", kCuda, "cudaFuncSetAttribute", kSomeReplay},
    {"cudaMemsetAsync", kCuda, "cudaMemsetAsync", kSomeReplay},
    {"cudaMemcpyAsync", kCuda, "cudaMemcpyAsync", kSomeReplay},
    {"cudaMemcpyAsync, in c10", "libc10_cuda.so", "cudaMemcpyAsync", kSomeReplay},
    {"cublasSetWorkspace", kCuda, "cublasSetWorkspace_v2", kSomeReplay},
    {"cublasSetSmCountTarget", kCuda, "cublasSetSmCountTarget", kSomeReplay, kOptional},
    {"cublasSgemm", kCuda, "cublasSgemm_v2", kSomeReplay, kOptional},
    {"cublasSgemm, batched", kCuda, "cublasSgemmStridedBatched", kSomeReplay, kOptional},
    {"cublasGemmEx", kCuda, "cublasGemmEx", kSomeReplay},
    {"cublasGemmEx, batched", kCuda, "cublasGemmStridedBatchedEx", kSomeReplay},
    {"cublasSgemv", kCuda, "cublasSgemv_v2", kSomeReplay},
    {"cudnnBackendSetAttribute", kCuda, "cudnnBackendSetAttribute", kSomeReplay, kOptional},
    {"cudnnBackendDestroy", kCuda, "cudnnBackendDestroyDescriptor", kSomeReplay, kOptional},
    {"cudnnBackendExecute", kCuda, "cudnnBackendExecute", kSomeReplay, kOptional},

    // Newer releases add a flag, and so a `b`.
    {"Engine::execute", kPython,
     "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_"
     "EEbbbS7_",
     kPasses},
    {"Engine table", kNoSlot, "_ZTVN5torch8autograd6EngineE", kPasses},
});

}  // namespace patch_table

// A patch is made when it is first needed, which may be never.
enum class PatchState : uint8_t { unused, applied, missing };

class Patch {
 public:
  // A name that is not in the table does not compile.
  consteval Patch(const char* name) {
    while (patch_table::kRows.at(index_).name != name) ++index_;
  }

  const PatchRow& row() const { return patch_table::kRows[index_]; }
  PatchState state() const;

  // These return whether the patch was made, or is optional. One failure leaves it missing for
  // good.
  bool record(bool is_applied) const;
  template <typename Function>
  bool redirect_imports(Function* replacement) const {
    return record(
        redirect_import(row().callers, row().symbol, reinterpret_cast<void*>(replacement)) > 0);
  }
  template <typename Function>
  bool interpose(Function*& original, Function* replacement) const {
    return record(internals::interpose(row().callers, row().symbol,
                                       reinterpret_cast<void*&>(original),
                                       reinterpret_cast<void*>(replacement)));
  }
  template <typename Function>
  bool interpose_for_foreign_code(Function*& original, Function* replacement) const {
    return interpose_for_foreign_code(row().symbol, original, replacement);
  }
  template <typename Function>
  bool interpose_for_foreign_code(const char* symbol, Function*& original,
                                  Function* replacement) const {
    return record(symbol != nullptr &&
                  internals::interpose_for_foreign_code(row().callers, symbol,
                                                        reinterpret_cast<void*&>(original),
                                                        reinterpret_cast<void*>(replacement)));
  }

 private:
  size_t index_ = 0;
};

PatchState state_of_patch(size_t row);

// The losses from missing patches that no earlier call has returned.
std::vector<std::string_view> take_new_losses();

}  // namespace dropcast::internals
