#include "dispatcher/lazy/planner.h"

#include <algorithm>

#include "policies/fusible.h"
#include "support/invariant.h"

namespace dropcast::lazy {
namespace {

void insert_dimension(Region& region, int dim, int32_t size, int32_t stride) {
  codegen::Box& box = region.box;
  codegen::Extents& strides = region.of_root.strides;
  std::shift_right(box.sizes.begin() + dim, box.sizes.end(), 1);
  std::shift_right(strides.begin() + dim, strides.end(), 1);
  box.sizes[dim] = size;
  strides[dim] = stride;
  ++box.dims;
}

// Changes the last region, or adds another. False if that cannot help.
bool reshape_regions(std::vector<Region>& regions, const Obstacle& obstacle, size_t finished) {
  using Remedy = Obstacle::Remedy;
  const auto [remedy, value, dim, at] = obstacle;
  Region& region = regions.back();
  const int32_t stride = region.of_root.strides[dim];
  const size_t most_regions =
      kMostPiecesOfKernel + std::max(kMostPiecesOfKernel, value->operands.size());
  if (remedy == Remedy::cut && finished + regions.size() < most_regions) {
    Region first = region;
    first.box.sizes[dim] = at;
    region.box.sizes[dim] -= at;
    region.of_root.offset += at * stride;
    regions.push_back(first);
    return true;
  }
  if (region.box.dims == codegen::kMaxDims) return false;
  if (remedy == Remedy::split) {
    insert_dimension(region, dim, region.box.sizes[dim] / at, stride * at);
    region.box.sizes[dim + 1] = at;
  } else if (remedy == Remedy::add_row) {
    insert_dimension(region, region.box.dims, at, 0);
    region.box.has_rows = true;
  }
  return remedy == Remedy::split || remedy == Remedy::add_row;
}

}  // namespace

Value* Planner::plan(Value& root, bool may_keep) {
  ++number_;
  if (Value* const first = trace_regions(root)) return first;
  note_visits();
  choose_written(root, may_keep);
  if (Value* const first = find_endangered_reader()) return first;
  for (Value* const value : pending_) {
    value->has_run = true;
    if (value->notes.is_cheap && value->is_awaited()) graph_.move_to(graph_.kept, *value);
  }
  return nullptr;
}

Value* Planner::trace_regions(Value& root) {
  regions_.assign(1, whole_of(root));
  traces_.clear();
  while (!regions_.empty()) {
    const std::optional<Obstacle> obstacle =
        trace_region(root, regions_.back(), traces_.emplace_back());
    if (!obstacle) {
      regions_.pop_back();
      continue;
    }
    traces_.pop_back();
    if (reshape_regions(regions_, *obstacle, traces_.size())) continue;
    if (obstacle->value != &root) return obstacle->value;
    // The root's own pieces can always be cut once its operands have stopped reshaping the box.
    const auto* const operand = std::ranges::find_if(root.operands, [](const Operand& each) {
      return each.value != nullptr && each.value->is_pending();
    });
    DROPCAST_ASSERT(operand != root.operands.end());
    return operand->value;
  }
  return nullptr;
}

void Planner::note_visits() {
  pending_.clear();
  for (const Trace& trace : traces_) {
    for (int index = 0; index < trace.visits.size(); ++index) {
      Value& value = *trace.visits[index].value;
      if (!value.is_pending()) continue;
      if (!is_in_plan(value)) pending_.emplace_back(&value)->notes = {.plan = number_};
      if (traces_.size() == 1 && trace.may_store(trace.visits[index])) {
        value.notes.whole_visit = index;
      }
    }
  }
  // Regions meet different pieces, so their order of visits is not enough.
  std::ranges::sort(pending_, {}, &Value::sequence);
}

bool Planner::is_needed_later(const Value& value) const {
  return value.is_awaited() || value.is_wanted ||
         std::ranges::any_of(value.readers, [&](const Value* reader) {
           return !is_in_plan(*reader) || reader->notes.stays;
         });
}

void Planner::choose_written(Value& root, bool may_keep) {
  const auto newest_first = [&](auto visit) {
    std::for_each(pending_.rbegin(), pending_.rend(), visit);
  };
  // At first, as if all that can be stored would be.
  newest_first([&](Value* value) {
    if (value != &root) graph_.abandon_if_unwanted(*value);
    value->notes.stays = value != &root && value->notes.whole_visit < 0 && is_needed_later(*value);
  });
  for (Trace& trace : traces_) {
    if (!root.bands) trace.store(trace.visits[trace.visits.size() - 1]);
  }
  written_.assign(1, &root);
  root.notes.is_written = true;
  Trace& only = traces_.front();
  for (Value* const value : pending_) {
    if (value == &root || value->is_backed() || value->notes.whole_visit < 0 ||
        !is_needed_later(*value))
      continue;
    value->notes.is_cheap =
        may_keep && !value->overwrites() && !value->is_wanted && is_cheap(*value);
    if (value->notes.is_cheap || !only.can_store()) continue;
    only.store(only.visits[value->notes.whole_visit]);
    written_.push_back(value);
    value->notes.is_written = true;
  }
  newest_first([&](Value* value) {
    value->notes.stays = !value->notes.is_written && is_needed_later(*value);
  });
}

// Memory may be overwritten only if no other launch, and no other thread of this one, reads it
// later. Such a reader is older than the write, so running it first leads to no circle.
Value* Planner::find_endangered_reader() const {
  for (const Value* const writer : written_) {
    if (!writer->overwrites()) continue;
    const Value* const old = graph_.contents_of(writer->memory.unsafeGetStorageImpl()).in_memory;
    if (old == nullptr) continue;
    for (Value* const reader : old->readers) {
      if (!is_in_plan(*reader) || reader->notes.stays)
        return &consumer_of(*reader, writer->sequence);
    }
    for (const Trace& trace : traces_) {
      const bool is_root = writer == written_.front();
      const Visit& write =
          trace.visits[is_root ? trace.visits.size() - 1 : writer->notes.whole_visit];
      for (const Visit& read : trace.visits) {
        if (read.value == old && !trace.meet_same_places(read, write)) return read.reader;
      }
    }
  }
  return nullptr;
}

bool Planner::is_cheap(const Value& value) const {
  if (value.generation > kLastKeptGeneration) return false;
  c10::SmallVector<const Value*, 16> met{&value};
  int64_t input_bytes = 0;
  for (size_t next = 0; next < met.size(); ++next) {
    const Value& each = *met[next];
    if (each.is_superseded) return false;
    if (next > 0 && (!each.is_pending() || (is_in_plan(each) && each.notes.is_written))) {
      input_bytes += each.bytes();
      if (!is_cheap_to_keep(input_bytes, value.bytes())) return false;
      continue;
    }
    // These cost more to compute than to load.
    if (each.kind == Value::Kind::draws || each.kind == Value::Kind::product ||
        met.size() > size_t{kDeepestPending})
      return false;
    for (const Operand& operand : each.operands) {
      if (operand.value != nullptr && std::ranges::find(met, operand.value) == met.end()) {
        met.push_back(operand.value);
      }
    }
  }
  return true;
}

}  // namespace dropcast::lazy
