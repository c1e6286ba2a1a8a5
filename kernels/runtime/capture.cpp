#include "kernels/runtime/capture.h"

#include <memory>

#include "kernels/cuda/launches.h"
#include "kernels/runtime/graph_driver.h"
#include "kernels/runtime/parameters.h"

namespace dropcast::runtime {
namespace {

// Each follows all that it depends on. A library may have put some side by side.
std::optional<std::vector<void*>> nodes_in_order(void* graph) {
  size_t node_count = 0;
  size_t edge_count = 0;
  if (graph_driver().nodes(graph, nullptr, &node_count) != 0 || node_count == 0 ||
      graph_driver().edges(graph, nullptr, nullptr, nullptr, &edge_count) != 0) {
    return std::nullopt;
  }
  std::vector<void*> nodes(node_count);
  std::vector<void*> from(edge_count);
  std::vector<void*> to(edge_count);
  std::vector<uint64_t> kinds(edge_count);
  if (graph_driver().nodes(graph, nodes.data(), &node_count) != 0 ||
      (edge_count > 0 &&
       graph_driver().edges(graph, from.data(), to.data(), kinds.data(), &edge_count) != 0)) {
    return std::nullopt;
  }
  for (auto next = nodes.begin(); next != nodes.end(); ++next) {
    const auto ready = std::find_if(next, nodes.end(),
                                    [&](void* each) { return std::ranges::count(to, each) == 0; });
    std::rotate(next, ready, ready + 1);
    for (size_t edge = 0; edge < edge_count; ++edge) {
      if (from[edge] == *next) to[edge] = nullptr;
    }
  }
  return nodes;
}

std::optional<std::array<uint32_t, 16>> attribute_of(void* node, LaunchAttribute::Id id) {
  LaunchAttribute attribute{id};
  if (graph_driver().read_attribute(node, id, attribute.value.data()) != 0) return std::nullopt;
  return attribute.value;
}

std::span<const std::byte> arguments_in(void* const* extra) {
  const std::byte* buffer = nullptr;
  size_t size = 0;
  for (; reinterpret_cast<uintptr_t>(extra[0]) != kEndOfExtra; extra += 2) {
    const auto word = reinterpret_cast<uintptr_t>(extra[0]);
    if (word == kBufferOfArguments) buffer = static_cast<const std::byte*>(extra[1]);
    if (word == kSizeOfArguments) size = *static_cast<const size_t*>(extra[1]);
  }
  return {buffer, size};
}

// Its other attributes are only hints.
bool read_kernel(void* node, replay::CommandList& commands) {
  KernelNode kernel;
  const auto cooperates = attribute_of(node, LaunchAttribute::cooperative);
  if (graph_driver().read_kernel(node, &kernel) != 0 || !cooperates || cooperates->at(0) != 0 ||
      (kernel.function == nullptr &&
       graph_driver().function_of(&kernel.function, kernel.kernel) != 0)) {
    return false;
  }
  replay::Function function{kernel.function};
  // A GPU that has no clusters may refuse to say.
  if (const auto cluster = attribute_of(node, LaunchAttribute::cluster)) {
    std::copy_n(cluster->begin(), function.cluster.size(), function.cluster.begin());
  }
  if (const auto policy = attribute_of(node, LaunchAttribute::cluster_policy)) {
    function.cluster_policy = static_cast<uint16_t>(policy->at(0));
  }
  if (kernel.extra != nullptr) {
    commands.add({function, kernel.geometry, arguments_in(kernel.extra)});
    return true;
  }
  Parameters parameters(kernel.function);
  const std::span<const std::byte> arguments = parameters.pack(kernel.arguments);
  commands.add({function, kernel.geometry, arguments});
  return !arguments.empty();
}

}  // namespace

replay::Command command_of(const Launch& launch, Gpu& gpu) {
  const Gpu::InContext context(gpu, Gpu::Context::primary);
  return {{gpu.handle_of(*launch.kernel, context)},
          {{launch.blocks, 1, 1}, {launch.threads.across, launch.threads.down, 1}},
          std::span(launch.argument).first(launch.argument_bytes)};
}

bool Capturer::read_memset(void* node, replay::CommandList& commands) {
  MemsetNode set{};
  if (graph_driver().read_memset(node, &set) != 0 || set.height != 1) return false;
  const cuda::Fill fill{set.target, static_cast<int64_t>(set.width * set.element_bytes),
                        cuda::repeated(set.value, set.element_bytes)};
  commands.add(command_of(cuda::launches_of(fill, gpu_.multiprocessors()).all()[0], gpu_));
  return true;
}

bool Capturer::read_node(void* node, replay::CommandList& commands) {
  NodeType type{};
  if (graph_driver().type_of(node, &type) != 0) return false;
  if (type == NodeType::kernel) return read_kernel(node, commands);
  return type == NodeType::memset ? read_memset(node, commands) : type == NodeType::empty;
}

std::optional<replay::CommandList> Capturer::capture(const std::function<bool(void*)>& call) {
  constexpr int kRelaxed = 2;  // so that other threads go on as they like
  const Gpu::InContext in_context(gpu_, Gpu::Context::primary);
  const BesideCapture may_allocate;
  if (stream_ == nullptr) stream_ = gpu_.new_stream();
  if (stream_ == nullptr || graph_driver().begin_capture(stream_, kRelaxed) != 0)
    return std::nullopt;
  bool has_succeeded = false;
  try {
    has_succeeded = call(stream_);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the real call will raise
  }
  void* graph = nullptr;
  if (graph_driver().end_capture(stream_, &graph) != 0) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owner(
      graph, [](void* ended) { graph_driver().end_graph(ended); });
  if (!has_succeeded) return std::nullopt;
  const std::optional<std::vector<void*>> nodes = nodes_in_order(graph);
  replay::CommandList commands;
  const auto read = [&](void* node) { return read_node(node, commands); };
  if (!nodes || !std::ranges::all_of(*nodes, read)) return std::nullopt;
  return commands;
}

}  // namespace dropcast::runtime
