#include "dispatcher/lazy/planner/tracer.h"

#include <algorithm>
#include <bit>

#include "dispatcher/lazy/planner/schedule.h"
#include "policies/fusible.h"

namespace dropcast::lazy {
namespace {

using Remedy = Obstacle::Remedy;
using codegen::Op;

constexpr int32_t kNoSlot = KernelLaunch::kNoSlot;
constexpr int kBuffersForStores = 4;
// From this stride on, each element that is read along a row costs a sector of its own.
constexpr int32_t kCrossedStride = 16;

bool is_crossed(const View& view, const codegen::Box& box) {
  return view.strides[box.dims - 1] >= kCrossedStride;
}

// A view, in terms of the coordinates of the value that it looks at.
struct Coordinates {
  codegen::Extents first{};
  codegen::Extents last{};
  std::array<int, codegen::kMaxDims>
      moved{};              // the coordinate that each dimension of the region moves
  codegen::Extents step{};  // and by how much
  View::Span span;

  View through(const View& operand) const {
    View view{operand.offset, {}};
    for (int dim = 0; dim < codegen::kMaxDims; ++dim) {
      view.offset += first[dim] * operand.strides[dim];
      view.strides[dim] = step[dim] * operand.strides[moved[dim]];
    }
    if (span.dim >= 0 && view.strides[span.dim] != 0) view.span = span;
    return view;
  }
};

class Tracer {
 public:
  Tracer(const Snapshot& snapshot, Trace& trace)
      : snapshot_(snapshot), root_(snapshot.nodes.back()), trace_(trace), box_(trace.tape.box) {}

  std::optional<Obstacle> run(const View& view) && {
    visit(root_, nullptr, view, root_.type);
    return obstacle_;
  }

 private:
  // Results mean nothing once there is an obstacle.
  uint8_t stop(Obstacle obstacle) {
    obstacle_ = obstacle;
    return 0;
  }

  uint8_t emit(Op op, codegen::Type type, std::array<uint8_t, 4> operands) {
    return obstacle_ ? 0 : trace_.tape.instructions.add({op, type, operands});
  }

  // For the next instruction, for those of the values that are being visited, and for the stores.
  bool has_room() {
    const codegen::Tape& tape = trace_.tape;
    if (tape.instructions.room() > 3 * open_visits_ + codegen::kMaxBuffers &&
        trace_.visits.room() > open_visits_ && tape.buffers.room() > kBuffersForStores &&
        tape.words.room() >= codegen::kDrawWords + 2) {
      return true;
    }
    const Node* deepest = innermost_;
    for (int depth = -1; const Visit& each : trace_.visits) {
      if (each.node->is_pending() && each.node->depth > depth) {
        depth = (deepest = each.node)->depth;
      }
    }
    stop({Remedy::run_first, deepest});
    return false;
  }

  uint8_t visit(const Node& node, const Node* reader, const View& view, codegen::Type type) {
    for (const Visit& earlier : trace_.visits) {
      if (earlier.node == &node && earlier.view == view && earlier.type == type &&
          !earlier.is_by_gather) {
        return earlier.result;
      }
    }
    if (!has_room()) return 0;
    ++open_visits_;
    const Node* const outer = std::exchange(innermost_, node.is_pending() ? &node : innermost_);
    const Node* const outer_aligned = aligned_;
    if (node.is_pending() && &node != &root_ && !is_crossed(view, box_)) aligned_ = &node;
    const uint8_t result = node.is_pending() ? compute(node, view) : load(node, view, type);
    aligned_ = outer_aligned;
    innermost_ = outer;
    --open_visits_;
    if (!obstacle_) {
      trace_.visits.add({&node, reader, view, type, result});
    } else if (blocks_row_ && node.is<RowSum>()) {
      blocks_row_ = false;
    } else if (blocks_row_ && (node.readers > 1 || node.has_other_readers)) {
      obstacle_->node = &node;  // the sum's other terms would compute it again
    }
    return result;
  }

  uint8_t read(const Input& input, const Node& reader, const View& view) {
    if (obstacle_) return 0;
    // The threads of a row cannot form tiles, so a transpose has to run first. If it is among a
    // sum's terms, all of those do.
    if (box_.has_rows && is_crossed(view, box_)) {
      const Node* const first = terms_ != nullptr ? terms_ : &reader;
      if (first != &root_) return stop({Remedy::run_first, first});
    }
    if (input.node != kNoNode) return visit(node_of(input), &reader, view, input.type);
    if (!has_room()) return 0;
    return emit(Op::number, codegen::Type::f32, {add_word(0, input.word)});
  }

  const Node& node_of(const Input& input) const { return snapshot_.nodes[input.node]; }

  uint8_t add_word(uint32_t word, int32_t slot = kNoSlot) {
    trace_.word_slots.add(slot);
    return trace_.tape.words.add(word);
  }

  uint8_t add_buffer(int32_t slot, const View& view, codegen::Type type) {
    trace_.buffer_slots.add(slot);
    codegen::SliceBounds bounds;
    if (view.span.dim >= 0) {
      bounds = {static_cast<int8_t>(view.span.dim), add_word(view.span.begin)};
      add_word(view.span.size);
    }
    return trace_.tape.buffers.add(
        {static_cast<uintptr_t>(view.offset), view.strides, type, bounds});
  }

  uint8_t load(const Node& node, const View& view, codegen::Type type) {
    // The threads of a band cannot form tiles either. So what was transposed is stored first, up
    // to the innermost node that lies in the band's order.
    if (root_.bands() != nullptr && aligned_ != nullptr && is_crossed(view, box_)) {
      return stop({Remedy::run_first, aligned_});
    }
    return emit(Op::load, type, {add_buffer(node.address, view, type)});
  }

  bool repeats(const View& view, int dims, int ignored = -1) const {
    for (int dim = 0; dim < dims; ++dim) {
      if (view.strides[dim] == 0 && box_.sizes[dim] > 1 && dim != ignored) return true;
    }
    return false;
  }

  bool must_run_first(const Node& node, const View& view) const {
    // Lanes share what is repeated along the innermost dimension. Other repeats are worked again.
    // A piece that is one element long, as a stack's is, does not count as repeated: each thread
    // works through all pieces anyway.
    const bool is_repeated = !node.applies(Op::copy) && repeats(view, box_.dims - 1, single_place_);
    // A sum down columns has a launch of its own, which can hold no sum along rows.
    const bool needs_own_grid =
        &node != &root_ &&
        (node.bands() != nullptr || (root_.bands() != nullptr && node.is<RowSum>()));
    return is_repeated || needs_own_grid || is_result_of_product(snapshot_, node);
  }

  uint8_t compute(const Node& node, const View& view) {
    if (must_run_first(node, view)) return stop({Remedy::run_first, &node});
    if (node.is<RandomMask>()) return draw(node, view);
    const std::optional<Coordinates> at = locate(node, view);
    if (!at) return 0;
    if (node.is<RowSum>()) return sum(node, view, *at);
    if (node.is<SegmentSums>()) return sum_segments(node, *at);
    if (node.is<BandSums>()) return sum_bands(node, *at);
    if (node.is<Gather>()) return gather(node, *at);
    return node.is<Concatenation>() ? piece(node, *at) : apply_formula(node, *at);
  }

  uint8_t apply_formula(const Node& node, const Coordinates& at) {
    const std::span<const Input> inputs = snapshot_.inputs_of(node);
    std::array<uint8_t, 4> operands{};
    for (size_t i = 0; i < inputs.size(); ++i)
      operands.at(i) = read(inputs[i], node, at.through(inputs[i].view));
    const bool changes_nothing =
        node.applies(Op::copy) && inputs[0].node != kNoNode && inputs[0].type == node.type;
    return changes_nothing ? operands[0] : emit(node.as<Pointwise>().formula, node.type, operands);
  }

  // Nothing if there is an obstacle.
  std::optional<Coordinates> locate(const Node& node, const View& view) {
    Coordinates at;
    const codegen::Box& own = node.box;
    const codegen::Extents within = strides_within(own);
    for (int k = 0; k < own.dims; ++k) at.first[k] = view.offset / within[k] % own.sizes[k];
    at.last = at.first;
    at.span = view.span;
    for (int dim = 0; dim < box_.dims; ++dim) {
      const int32_t stride = view.strides[dim];
      const bool is_spanned = dim == view.span.dim;
      const int32_t size = is_spanned ? view.span.size : box_.sizes[dim];
      if (stride == 0 || size == 1) continue;
      int k = 0;
      while (within[k] > stride) ++k;
      const int32_t step = stride / within[k];
      const int32_t fitting = own.sizes[k] / step;
      const bool is_even = stride % within[k] == 0;
      if (is_even && !is_spanned && size > fitting && fitting > 1 && own.sizes[k] % step == 0 &&
          size % fitting == 0) {
        stop(reshape(Remedy::split, node, dim, fitting));
        return std::nullopt;
      }
      at.last[k] += step * (size - 1);
      if (!is_even || at.last[k] >= own.sizes[k]) {
        stop({Remedy::run_first, &node});
        return std::nullopt;
      }
      at.moved[dim] = k;
      at.step[dim] = step;
    }
    return at;
  }

  // A row must stay in one piece, and so must bands.
  Obstacle reshape(Remedy remedy, const Node& node, int dim, int32_t at) {
    if (root_.bands() != nullptr && remedy == Remedy::cut) return {Remedy::run_first, &node};
    if (!box_.has_rows || dim < box_.dims - 1) return {remedy, &node, dim, at};
    blocks_row_ = open_sums_ > 0;
    return {Remedy::run_first, &node};
  }

  uint8_t sum(const Node& node, const View& view, const Coordinates& at) {
    const auto [reduction, length] = node.as<RowSum>();
    const std::span<const Input> inputs = snapshot_.inputs_of(node);
    const int last = box_.dims - 1;
    if (box_.inner() != length || view.strides[last] != 0) {
      const bool may_add = !box_.has_rows && !repeats(view, box_.dims);
      return stop({may_add ? Remedy::add_row : Remedy::run_first, &node, 0, length});
    }
    box_.has_rows = true;
    const Input& terms = inputs[0];
    View of_terms = at.through(terms.view);
    of_terms.strides[last] = terms.view.strides[node.box.dims];
    ++open_sums_;
    const Node* const outer_terms = std::exchange(terms_, &node_of(terms));
    const uint8_t summed = read(terms, node, of_terms);
    terms_ = outer_terms;
    --open_sums_;
    return emit(reduction, node.type, {summed, read(inputs[1], node, {})});
  }

  uint8_t sum_bands(const Node& node, const Coordinates& at) {
    const auto& [reduction, bands] = node.as<BandSums>();
    View sums;
    for (const Input& terms : snapshot_.inputs_of(node)) {
      const uint8_t summed = read(terms, node, at.through(terms.view));
      if (obstacle_) break;
      emit(reduction, node.type, {add_buffer(node.address, sums, node.type), summed});
      sums.offset += static_cast<int32_t>(bands.sums());
    }
    return 0;
  }

  uint8_t sum_segments(const Node& node, const Coordinates& at) {
    const codegen::Segments& segments = node.as<SegmentSums>().segments;
    const uint8_t firsts = add_buffer(node.address, {}, node.type);
    for (const int32_t after : {1, 2, 3}) add_buffer(node.address + after, {}, node.type);
    const uint8_t words = add_word(segments.key_stride);
    add_word(segments.target_rows);
    const Input& terms = snapshot_.inputs_of(node)[0];
    const uint8_t summed = read(terms, node, at.through(terms.view));
    return emit(Op::segment_sum, node.type,
                {firsts, summed, static_cast<uint8_t>(firsts + 1), words});
  }

  uint8_t gather(const Node& node, const Coordinates& at) {
    const std::span<const Input> inputs = snapshot_.inputs_of(node);
    std::array<uint8_t, 4> operands{};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Node& source = node_of(inputs[i]);
      if (source.is_pending()) return stop({Remedy::run_first, &source});
      if (!has_room()) return 0;
      const View view = at.through(inputs[i].view);
      operands.at(i) = add_buffer(source.address, view, inputs[i].type);
      trace_.visits.add({&source, &node, view, inputs[i].type, 0, /*is_by_gather=*/true});
    }
    const codegen::Rows& rows = node.as<Gather>().rows;
    trace_.tape.buffers[operands[0]].table_stride = rows.stride;
    operands[2] = add_word(rows.lowest);
    add_word(rows.count);
    add_word(rows.stride);
    return emit(Op::gather, node.type, operands);
  }

  uint8_t piece(const Node& node, Coordinates at) {
    const int k = node.as<Concatenation>().dim;
    int32_t begin = 0;
    auto found = snapshot_.inputs_of(node).begin();
    while (found->end <= at.first[k]) begin = found++->end;
    if (at.last[k] < found->end) {
      at.first[k] -= begin;
      const int outer = single_place_;
      if (at.span.size == 1) single_place_ = at.span.dim;
      const uint8_t result = read(*found, node, at.through(found->view));
      single_place_ = outer;
      return result;
    }
    int along = -1;
    for (int dim = 0; dim < box_.dims; ++dim) {
      if (at.step[dim] == 0 || at.moved[dim] != k) continue;
      if (std::exchange(along, dim) >= 0) return stop({Remedy::run_first, &node});
    }
    // The first piece has this many places, and the others the rest.
    const int32_t size = (found->end - at.first[k] - 1) / at.step[along] + 1;
    const bool is_inside_span = at.span.dim >= 0;
    if (is_inside_span && at.span.dim != along) return stop({Remedy::run_first, &node});
    const View::Span all = is_inside_span ? at.span : View::Span{along, 0, box_.sizes[along]};
    // A thread's lanes must lie in one piece.
    const bool splits_lanes =
        along == box_.dims - 1 && (all.begin + size) % codegen::lanes_of_row(box_.inner()) != 0;
    if (splits_lanes || std::cmp_greater(node.inputs, kMostPiecesOfKernel)) {
      return stop(reshape(Remedy::cut, node, along, all.begin + size));
    }
    Coordinates later = at;
    later.first[k] += size * at.step[along];
    later.span = {along, all.begin + size, all.size - size};
    at.last[k] = later.first[k] - at.step[along];
    at.span = {along, all.begin, size};
    ++open_visits_;
    const uint8_t first = piece(node, at);
    const uint8_t others = obstacle_ ? 0 : piece(node, later);
    --open_visits_;
    if (obstacle_ || !has_room()) return 0;
    const uint8_t is_first = emit(Op::is_before, codegen::Type::boolean,
                                  {static_cast<uint8_t>(along), add_word(later.span.begin)});
    return emit(Op::where, codegen::Type::f32, {is_first, first, others});
  }

  uint8_t draw(const Node& node, const View& view) {
    const auto first = static_cast<uint8_t>(trace_.tape.words.size());
    for (int word = 0; word < codegen::kDrawWords; ++word) add_word(0, node.first_word + word);
    return emit(Op::draw, node.type, {add_buffer(kNoSlot, view, codegen::Type::boolean), first});
  }

  const Snapshot& snapshot_;
  const Node& root_;
  Trace& trace_;
  codegen::Box& box_;
  std::optional<Obstacle> obstacle_;
  const Node* innermost_ = nullptr;
  const Node* aligned_ = nullptr;  // the innermost open node that lies in the box's order
  const Node* terms_ = nullptr;    // of the innermost open sum
  int single_place_ = -1;          // the dimension along which the open piece has only one
  int open_visits_ = 0;
  int open_sums_ = 0;
  bool blocks_row_ = false;
};

}  // namespace

bool is_result_of_product(const Snapshot& snapshot, const Node& node) {
  if (!node.applies(Op::relu)) return node.is<MatrixProduct>();
  const Input& input = snapshot.inputs_of(node)[0];
  if (input.node == kNoNode) return false;
  const Node& product = snapshot.nodes[input.node];
  return product.is<MatrixProduct>() && !product.is_needed_outside() && product.readers == 1 &&
         node.type == product.type && !node.overwrites && node.box.dims == 1 &&
         input.view.strides[0] == 1 && node.box.count() == product.box.count();
}

void Trace::store(const Visit& visit) {
  buffer_slots.add(visit.node->address);
  const uint8_t buffer =
      tape.buffers.add({static_cast<uintptr_t>(visit.view.offset), visit.view.strides, visit.type});
  tape.instructions.add({Op::store, visit.type, {buffer, visit.result}});
}

bool Trace::may_store(const Visit& visit) const {
  if (visit.view.span.dim >= 0 || (tape.bands && is_crossed(visit.view, tape.box))) return false;
  const codegen::Box& box = tape.box;
  const codegen::Extents& strides = visit.view.strides;
  const int dims = box.dims - (box.has_rows && strides[box.dims - 1] == 0 ? 1 : 0);
  // Each stride must be the product of the sizes of the dimensions with smaller ones.
  int64_t covered = 1;
  int64_t places = 1;
  for (int turn = 0; turn < dims; ++turn) {
    places *= box.sizes[turn];
    for (int dim = 0; dim < dims; ++dim) {
      if (box.sizes[dim] > 1 && strides[dim] == covered) covered *= box.sizes[dim];
    }
  }
  return covered == places && places == visit.node->box.count();
}

bool Trace::meet_same_places(const Visit& one, const Visit& other) const {
  for (int dim = 0; dim < tape.box.dims; ++dim) {
    if (tape.box.sizes[dim] > 1 && one.view.strides[dim] != other.view.strides[dim]) return false;
  }
  return one.view.offset == other.view.offset && one.view.span == other.view.span &&
         one.type == other.type && !one.is_by_gather;
}

std::optional<Obstacle> trace_region(const Snapshot& snapshot, const Region& region, Trace& trace) {
  const Node& root = snapshot.nodes.back();
  trace.tape.box = region.box;
  if (root.bands() != nullptr) trace.tape.bands = *root.bands();
  trace.tape.has_segments = root.is<SegmentSums>();
  return Tracer(snapshot, trace).run(region.of_root);
}

}  // namespace dropcast::lazy
