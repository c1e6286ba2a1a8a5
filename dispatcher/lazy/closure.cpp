#include "dispatcher/lazy/closure.h"

#include <algorithm>
#include <bit>

#include "policies/fusible.h"

namespace dropcast::lazy {

void Closure::collect(Value& root, bool may_keep) {
  ++number_;
  values_.clear();
  snapshot_.nodes.clear();
  snapshot_.inputs.clear();
  snapshot_.alignments.clear();
  snapshot_.is_on_gpu = root.device.is_cuda();
  slots_.addresses.clear();
  slots_.words.clear();
  add(root, may_keep);
  for (NodeIndex index = 0; index <= snapshot_.root(); ++index) {
    const Value& value = *values_[index];
    Node& node = snapshot_.nodes[index];
    if (!node.is_pending()) continue;
    node.has_other_readers = std::cmp_less(node.readers, value.readers.size());
    const Value* const old = overwritten_by(value);
    if (old != nullptr && contains(*old)) node.overwritten = old->node;
  }
}

void Closure::add(Value& value, bool may_keep) {
  for (const Operand& operand : value.operands) {
    if (operand.value == nullptr || contains(*operand.value)) continue;
    graph_.abandon_if_unwanted(*operand.value);
    add(*operand.value, may_keep);
  }
  value.snapshot = number_;
  value.node = static_cast<NodeIndex>(values_.size());
  values_.push_back(&value);
  Node& node = snapshot_.nodes.emplace_back();
  node.bytes = value.bytes();
  node.is_superseded = value.is_superseded;
  node.address = static_cast<int32_t>(slots_.addresses.size());
  add_address(value.memory ? reinterpret_cast<uintptr_t>(address_of(value.memory)) : 0);
  if (!value.is_pending()) return;

  static_cast<Description&>(node) = value;
  move_to_slots(node);
  node.overwrites = value.overwrites();
  node.is_awaited = value.is_awaited();
  node.is_wanted = value.is_wanted;
  node.is_backed = value.is_backed();
  node.may_stay = may_keep && !node.overwrites && value.generation <= kLastKeptGeneration;
  node.first_input = static_cast<int32_t>(snapshot_.inputs.size());
  node.inputs = static_cast<int32_t>(value.operands.size());
  for (const Operand& operand : value.operands) {
    Input& input =
        snapshot_.inputs.emplace_back(Input{kNoNode, 0, operand.type, operand.view, operand.end});
    if (operand.value == nullptr) {
      input.word = static_cast<int32_t>(slots_.words.size());
      slots_.words.push_back(std::bit_cast<uint32_t>(operand.number));
      continue;
    }
    input.node = operand.value->node;
    Node& source = snapshot_.nodes[input.node];
    ++source.readers;
    if (source.is_pending()) node.depth = std::max(node.depth, source.depth + 1);
  }
}

// Memory that is yet to be allocated has address 0, and will be as well aligned as any.
void Closure::add_address(uintptr_t address) {
  slots_.addresses.push_back(address);
  snapshot_.alignments.push_back(
      1U << std::countr_zero(address | codegen::PreparedTape::kMostAlignment));
}

void Closure::move_to_slots(Node& node) {
  if (auto* const mask = std::get_if<RandomMask>(&node.operation)) {
    using Words = std::array<uint32_t, codegen::kDrawWords>;
    node.first_word = static_cast<int32_t>(slots_.words.size());
    std::ranges::copy(std::bit_cast<Words>(std::exchange(mask->draws, {})),
                      std::back_inserter(slots_.words));
  } else if (auto* const sums = std::get_if<SegmentSums>(&node.operation)) {
    codegen::Segments& segments = sums->segments;
    for (uintptr_t* const address : {&segments.keys, &segments.order, &segments.target}) {
      add_address(std::exchange(*address, 0));
    }
  }
}

const Value* Closure::overwritten_by(const Value& writer) const {
  return writer.overwrites() ? graph_.contents_of(writer.memory.unsafeGetStorageImpl()).in_memory
                             : nullptr;
}

// Such a reader is older than the write, so running it first leads to no circle.
Value* Closure::reader_to_run_before(const Schedule& schedule) const {
  for (const NodeIndex index : schedule.stored) {
    const Value& writer = *values_[index];
    const Value* const old = overwritten_by(writer);
    if (old == nullptr) continue;
    for (Value* const reader : old->readers) {
      const Fate fate = contains(*reader) ? schedule.fates[reader->node] : Fate::untouched;
      if (fate == Fate::untouched || stays_pending(fate))
        return &consumer_of(*reader, writer.sequence);
    }
  }
  return nullptr;
}

}  // namespace dropcast::lazy
