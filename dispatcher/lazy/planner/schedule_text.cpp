#include "dispatcher/lazy/planner/schedule_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "kernels/codegen/source.h"

namespace dropcast::lazy {
namespace {

std::string_view name_of(const Node& node) {
  constexpr std::array<std::string_view, std::variant_size_v<Operation>> kKinds{
      "memory", "", "", "", "segment_sum", "concatenate", "random_mask", "gather", "addmm"};
  if (node.is<Pointwise>()) return codegen::name_of(node.as<Pointwise>().formula);
  if (node.is<RowSum>()) return codegen::name_of(node.as<RowSum>().reduction);
  if (node.is<BandSums>()) return codegen::name_of(node.as<BandSums>().reduction);
  return kKinds.at(node.operation.index());
}

std::string sizes_of(const codegen::Box& box) {
  return fmt::format("[{}]", fmt::join(std::span(box.sizes).first(box.dims), ", "));
}

std::string line_of(const Snapshot& snapshot, const Node& node, Fate fate) {
  constexpr std::array kTypes{"f32", "bf16", "f16", "bool", "i64"};
  constexpr std::array kFates{"not read", "fused", "fused, and still pending",
                              "fused, and cheap to keep pending", "stored"};
  if (!node.is_pending()) return fmt::format("{} of {} bytes", name_of(node), node.bytes);
  std::vector<std::string> inputs;
  for (const Input& input : snapshot.inputs_of(node)) {
    inputs.push_back(input.node == kNoNode ? "number" : fmt::format("%{}", input.node));
  }
  return fmt::format("{}({}) {}{}: {}{}", name_of(node), fmt::join(inputs, ", "),
                     kTypes.at(static_cast<size_t>(node.type)), sizes_of(node.box),
                     kFates.at(static_cast<size_t>(fate)),
                     fate == Fate::stored && node.overwrites ? " in place" : "");
}

std::string line_of(const KernelLaunch& launch) {
  return fmt::format("{} {}", sizes_of(launch.tape.box),
                     name_of(launch.tape, variant_of(launch.tape)));
}

std::string line_of(const ProductLaunch& launch) {
  return fmt::format("{} product of depth {}{}", sizes_of(launch.box), launch.product.depth,
                     launch.rectifies ? ", with a ReLU" : "");
}

}  // namespace

std::string text_of(const Snapshot& snapshot, const Schedule& schedule) {
  std::string text;
  for (NodeIndex index = 0; index <= snapshot.root(); ++index) {
    text += fmt::format("  %{} = {}\n", index,
                        line_of(snapshot, snapshot.nodes[index], schedule.fates[index]));
  }
  for (const auto& launch : schedule.launches) {
    text += fmt::format("  launch {}\n",
                        std::visit([](const auto& each) { return line_of(each); }, launch));
  }
  return text;
}

std::string sources_of(const Schedule& schedule) {
  std::string text;
  for (const auto& launch : schedule.launches) {
    if (const auto* const kernel = std::get_if<KernelLaunch>(&launch)) {
      text += source_of(kernel->tape, variant_of(kernel->tape));
    }
  }
  return text;
}

}  // namespace dropcast::lazy
