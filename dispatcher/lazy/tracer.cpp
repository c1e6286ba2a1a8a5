#include "dispatcher/lazy/tracer.h"

#include <algorithm>
#include <bit>

#include "policies/fusible.h"

namespace dropcast::lazy {
namespace {

using Remedy = Obstacle::Remedy;
using codegen::Op;
using Kind = Value::Kind;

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
  Tracer(Value& root, Trace& trace) : root_(root), trace_(trace), box_(trace.tape.box) {}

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
    Value* deepest = innermost_;
    for (int depth = -1; const Visit& each : trace_.visits) {
      if (each.value->is_pending() && each.value->depth > depth) {
        depth = (deepest = each.value)->depth;
      }
    }
    stop({Remedy::run_first, deepest});
    return false;
  }

  uint8_t visit(Value& value, Value* reader, const View& view, codegen::Type type) {
    for (const Visit& earlier : trace_.visits) {
      if (earlier.value == &value && earlier.view == view && earlier.type == type &&
          !earlier.is_by_gather) {
        return earlier.result;
      }
    }
    if (!has_room()) return 0;
    ++open_visits_;
    Value* const outer = std::exchange(innermost_, value.is_pending() ? &value : innermost_);
    Value* const outer_aligned = aligned_;
    if (value.is_pending() && &value != &root_ && !is_crossed(view, box_)) aligned_ = &value;
    const uint8_t result = value.is_pending() ? compute(value, view) : load(value, view, type);
    aligned_ = outer_aligned;
    innermost_ = outer;
    --open_visits_;
    if (!obstacle_) {
      trace_.visits.add({&value, reader, view, type, result});
    } else if (blocks_row_ && value.kind == Kind::row_sum) {
      blocks_row_ = false;
    } else if (blocks_row_ && value.readers.size() > 1) {
      obstacle_->value = &value;  // the sum's other terms would compute it again
    }
    return result;
  }

  uint8_t read(const Operand& operand, Value& reader, const View& view) {
    if (obstacle_) return 0;
    // A row's threads cannot form tiles, so a transpose runs first: with all of a sum's terms, if
    // it is among them.
    if (box_.has_rows && is_crossed(view, box_)) {
      Value* const first = terms_ != nullptr ? terms_ : &reader;
      if (first != &root_) return stop({Remedy::run_first, first});
    }
    if (operand.value != nullptr) return visit(*operand.value, &reader, view, operand.type);
    if (!has_room()) return 0;
    return emit(Op::number, codegen::Type::f32,
                {trace_.tape.words.add(std::bit_cast<uint32_t>(operand.number))});
  }

  uint8_t add_buffer(Value* value, const View& view, codegen::Type type) {
    trace_.buffer_values.add(value);
    codegen::SliceBounds bounds;
    if (view.span.dim >= 0) {
      bounds = {static_cast<int8_t>(view.span.dim), trace_.tape.words.add(view.span.begin)};
      trace_.tape.words.add(view.span.size);
    }
    return trace_.tape.buffers.add(
        {static_cast<uintptr_t>(view.offset), view.strides, type, bounds});
  }

  uint8_t load(Value& value, const View& view, codegen::Type type) {
    // Nor can a band's threads. Here the transpose ends at the first value in the band's order.
    if (root_.bands && aligned_ != nullptr && is_crossed(view, box_)) {
      return stop({Remedy::run_first, aligned_});
    }
    return emit(Op::load, type, {add_buffer(&value, view, type)});
  }

  bool repeats(const View& view, int dims) const {
    for (int dim = 0; dim < dims; ++dim) {
      if (view.strides[dim] == 0 && box_.sizes[dim] > 1) return true;
    }
    return false;
  }

  uint8_t compute(Value& value, const View& view) {
    if (value.kind == Kind::product) return stop({Remedy::run_first, &value});
    // Lanes share what is repeated along the innermost dimension. Other repeats are worked again.
    if (!value.is_plain_copy() && repeats(view, box_.dims - 1))
      return stop({Remedy::run_first, &value});
    if (value.kind == Kind::draws) return draw(value, view);
    // A sum down columns has a launch of its own.
    if (&value != &root_ && (value.bands || (root_.bands && value.kind == Kind::row_sum))) {
      return stop({Remedy::run_first, &value});
    }
    Coordinates at;
    if (!locate(value, view, at)) return 0;
    if (value.kind == Kind::row_sum) return sum(value, view, at);
    if (value.segments.keys != 0) return sum_segments(value, at);
    if (value.kind == Kind::band_sums) return sum_bands(value, at);
    if (value.kind == Kind::gathered) return gather(value, at);
    if (value.kind == Kind::pieces) return piece(value, at);
    std::array<uint8_t, 4> operands{};
    for (size_t i = 0; i < value.operands.size(); ++i) {
      operands.at(i) = read(value.operands[i], value, at.through(value.operands[i].view));
    }
    const bool changes_nothing = value.is_plain_copy() && value.operands[0].value != nullptr &&
                                 value.operands[0].type == value.type;
    return changes_nothing ? operands[0] : emit(value.formula, value.type, operands);
  }

  bool locate(Value& value, const View& view, Coordinates& at) {
    const codegen::Box& own = value.box;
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
        return stop(reshape(Remedy::split, value, dim, fitting)) != 0;
      }
      at.last[k] += step * (size - 1);
      if (!is_even || at.last[k] >= own.sizes[k]) return stop({Remedy::run_first, &value}) != 0;
      at.moved[dim] = k;
      at.step[dim] = step;
    }
    return true;
  }

  // A row must stay in one piece, and so must bands.
  Obstacle reshape(Remedy remedy, Value& value, int dim, int32_t at) {
    if (root_.bands && remedy == Remedy::cut) return {Remedy::run_first, &value};
    if (!box_.has_rows || dim < box_.dims - 1) return {remedy, &value, dim, at};
    blocks_row_ = open_sums_ > 0;
    return {Remedy::run_first, &value};
  }

  uint8_t sum(Value& value, const View& view, const Coordinates& at) {
    const int last = box_.dims - 1;
    if (box_.inner() != value.row_length || view.strides[last] != 0) {
      const bool may_add = !box_.has_rows && !repeats(view, box_.dims);
      return stop({may_add ? Remedy::add_row : Remedy::run_first, &value, 0, value.row_length});
    }
    box_.has_rows = true;
    const Operand& terms = value.operands[0];
    View of_terms = at.through(terms.view);
    of_terms.strides[last] = terms.view.strides[value.box.dims];
    ++open_sums_;
    Value* const outer_terms = std::exchange(terms_, terms.value);
    const uint8_t summed = read(terms, value, of_terms);
    terms_ = outer_terms;
    --open_sums_;
    return emit(value.formula == Op::row_max ? Op::row_max : Op::row_sum, value.type,
                {summed, read(value.operands[1], value, {})});
  }

  uint8_t sum_bands(Value& value, const Coordinates& at) {
    View sums;
    for (const Operand& terms : value.operands) {
      const uint8_t summed = read(terms, value, at.through(terms.view));
      if (obstacle_) break;
      emit(value.formula, value.type, {add_buffer(&value, sums, value.type), summed});
      sums.offset += static_cast<int32_t>(value.bands.sums());
    }
    return 0;
  }

  uint8_t sum_segments(Value& value, const Coordinates& at) {
    const codegen::Segments& segments = value.segments;
    const uint8_t firsts = add_buffer(&value, {}, value.type);
    for (const uintptr_t address : {segments.keys, segments.order, segments.target}) {
      trace_.tape.buffers[add_buffer(nullptr, {}, value.type)].address = address;
    }
    const uint8_t words = trace_.tape.words.add(segments.key_stride);
    trace_.tape.words.add(segments.target_rows);
    const Operand& terms = value.operands[0];
    const uint8_t summed = read(terms, value, at.through(terms.view));
    return emit(Op::segment_sum, value.type,
                {firsts, summed, static_cast<uint8_t>(firsts + 1), words});
  }

  uint8_t gather(Value& value, const Coordinates& at) {
    std::array<uint8_t, 4> operands{};
    for (size_t i = 0; i < value.operands.size(); ++i) {
      const Operand& operand = value.operands[i];
      if (operand.value->is_pending()) return stop({Remedy::run_first, operand.value});
      if (!has_room()) return 0;
      const View view = at.through(operand.view);
      operands.at(i) = add_buffer(operand.value, view, operand.type);
      trace_.visits.add({operand.value, &value, view, operand.type, 0, /*is_by_gather=*/true});
    }
    trace_.tape.buffers[operands[0]].table_stride = value.table_rows.stride;
    operands[2] = add_words(value.table_rows);
    return emit(Op::gather, value.type, operands);
  }

  // Returns the first.
  template <typename Fields>
  uint8_t add_words(const Fields& fields) {
    const auto first = static_cast<uint8_t>(trace_.tape.words.size());
    using Words = std::array<uint32_t, sizeof(Fields) / sizeof(uint32_t)>;
    for (const uint32_t word : std::bit_cast<Words>(fields)) trace_.tape.words.add(word);
    return first;
  }

  uint8_t piece(Value& value, Coordinates at) {
    const int k = value.joined_dim;
    int32_t begin = 0;
    const Operand* found = value.operands.begin();
    while (found->end <= at.first[k]) begin = found++->end;
    if (at.last[k] < found->end) {
      at.first[k] -= begin;
      return read(*found, value, at.through(found->view));
    }
    int along = -1;
    for (int dim = 0; dim < box_.dims; ++dim) {
      if (at.step[dim] == 0 || at.moved[dim] != k) continue;
      if (std::exchange(along, dim) >= 0) return stop({Remedy::run_first, &value});
    }
    // The first piece has this many places, and the others the rest.
    const int32_t size = (found->end - at.first[k] - 1) / at.step[along] + 1;
    const bool is_inside_span = at.span.dim >= 0;
    if (is_inside_span && at.span.dim != along) return stop({Remedy::run_first, &value});
    const View::Span all = is_inside_span ? at.span : View::Span{along, 0, box_.sizes[along]};
    // A thread's lanes must lie in one piece.
    const bool splits_lanes =
        along == box_.dims - 1 && (all.begin + size) % codegen::lanes_of_row(box_.inner()) != 0;
    if (splits_lanes || value.operands.size() > kMostPiecesOfKernel) {
      return stop(reshape(Remedy::cut, value, along, all.begin + size));
    }
    Coordinates later = at;
    later.first[k] += size * at.step[along];
    later.span = {along, all.begin + size, all.size - size};
    at.last[k] = later.first[k] - at.step[along];
    at.span = {along, all.begin, size};
    ++open_visits_;
    const uint8_t first = piece(value, at);
    const uint8_t others = obstacle_ ? 0 : piece(value, later);
    --open_visits_;
    if (obstacle_ || !has_room()) return 0;
    const uint8_t is_first =
        emit(Op::is_before, codegen::Type::boolean,
             {static_cast<uint8_t>(along), trace_.tape.words.add(later.span.begin)});
    return emit(Op::where, codegen::Type::f32, {is_first, first, others});
  }

  uint8_t draw(const Value& value, const View& view) {
    const uint8_t first = add_words(value.draws);
    return emit(Op::draw, value.type, {add_buffer(nullptr, view, codegen::Type::boolean), first});
  }

  Value& root_;
  Trace& trace_;
  codegen::Box& box_;
  std::optional<Obstacle> obstacle_;
  Value* innermost_ = nullptr;
  Value* aligned_ = nullptr;  // the innermost open value that lies in the box's order
  Value* terms_ = nullptr;    // of the innermost open sum
  int open_visits_ = 0;
  int open_sums_ = 0;
  bool blocks_row_ = false;
};

}  // namespace

Region whole_of(const Value& root) {
  return {root.box, {0, strides_within(root.box)}};
}

void Trace::store(const Visit& visit) {
  buffer_values.add(visit.value);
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
  return covered == places && places == visit.value->box.count();
}

bool Trace::meet_same_places(const Visit& one, const Visit& other) const {
  for (int dim = 0; dim < tape.box.dims; ++dim) {
    if (tape.box.sizes[dim] > 1 && one.view.strides[dim] != other.view.strides[dim]) return false;
  }
  return one.view.offset == other.view.offset && one.view.span == other.view.span &&
         one.type == other.type && !one.is_by_gather;
}

std::optional<Obstacle> trace_region(Value& root, const Region& region, Trace& trace) {
  trace.tape.box = region.box;
  trace.tape.bands = root.bands;
  trace.tape.has_segments = root.segments.keys != 0;
  return Tracer(root, trace).run(region.of_root);
}

}  // namespace dropcast::lazy
