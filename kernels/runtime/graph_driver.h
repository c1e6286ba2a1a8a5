// The driver's functions and structs for graphs. A build may lack cuda.h, so they are declared
// here. The pretend GPUs of the tests read them through the real header.
#pragma once

#include "kernels/replay/commands.h"
#include "kernels/runtime/driver.h"

namespace dropcast::runtime {

// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  void* function = nullptr;
  replay::Geometry geometry;
  void** arguments = nullptr;
  void** extra = nullptr;
  void* kernel = nullptr;  // if `function` is null
  void* context = nullptr;
};

// The words of its `extra`.
constexpr uintptr_t kEndOfExtra = 0;
constexpr uintptr_t kBufferOfArguments = 1;
constexpr uintptr_t kSizeOfArguments = 2;

// CUDA_MEMSET_NODE_PARAMS.
struct MemsetNode {
  uintptr_t target;
  size_t pitch;
  uint32_t value;
  uint32_t element_bytes;
  size_t width;
  size_t height;
};

enum class NodeType : int { kernel = 0, memset = 2, empty = 5 };

// CUlaunchAttribute.
struct LaunchAttribute {
  enum Id : int { cooperative = 2, cluster = 4, cluster_policy = 5 };

  Id id;
  alignas(uint64_t) std::array<uint32_t, 16> value{};
};

// CUlaunchConfig.
struct LaunchConfig {
  replay::Geometry geometry;
  void* stream;
  const LaunchAttribute* attributes;
  uint32_t attribute_count;
};

struct GraphDriver {
  void* library = driver().library;
  Function<const LaunchConfig*, void*, void**, void**> launch{library, "cuLaunchKernelEx"};
  Function<void**, void*> function_of{library, "cuKernelGetFunction"};
  // It came with CUDA 12.4, and is the newest of these.
  Function<void*, size_t, size_t*, size_t*> parameter{library, "cuFuncGetParamInfo"};
  Function<unsigned, const int*, void**, uintptr_t> describe_address{library,
                                                                     "cuPointerGetAttributes"};

  Function<void**, unsigned> new_graph{library, "cuGraphCreate"};
  Function<void*> end_graph{library, "cuGraphDestroy"};
  Function<void**, void*, void* const*, size_t, const KernelNode*> add_node{
      library, "cuGraphAddKernelNode_v2"};
  Function<void*, int, const void*> set_attribute{library, "cuGraphKernelNodeSetAttribute"};
  Function<void**, void*, uint64_t> instantiate{library, "cuGraphInstantiateWithFlags"};
  Function<void*> end_instance{library, "cuGraphExecDestroy"};
  Function<void*, void*, const KernelNode*> update{library, "cuGraphExecKernelNodeSetParams_v2"};
  Function<void*, void*> launch_graph{library, "cuGraphLaunch"};

  Function<void*, int> begin_capture{library, "cuStreamBeginCapture_v2"};
  Function<void*, void**> end_capture{library, "cuStreamEndCapture"};
  Function<void*, void**, size_t*> nodes{library, "cuGraphGetNodes"};
  Function<void*, void**, void**, uint64_t*, size_t*> edges{library, "cuGraphGetEdges_v2"};
  Function<void*, NodeType*> type_of{library, "cuGraphNodeGetType"};
  Function<void*, KernelNode*> read_kernel{library, "cuGraphKernelNodeGetParams_v2"};
  Function<void*, MemsetNode*> read_memset{library, "cuGraphMemsetNodeGetParams"};
  Function<void*, int, void*> read_attribute{library, "cuGraphKernelNodeGetAttribute"};
};

inline const GraphDriver& graph_driver() {
  static const GraphDriver api;
  return api;
}

}  // namespace dropcast::runtime
