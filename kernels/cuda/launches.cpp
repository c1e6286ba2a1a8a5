#include "kernels/cuda/launches.h"

#include <algorithm>

#include "kernels/cuda/catalogue.h"

namespace dropcast::cuda {
namespace {

using Elements = Instances::Types;

template <typename Argument>
void add(Launches& launches, const Taking<Argument>& instances, Elements elements, int64_t blocks,
         BlockShape threads, const Argument& argument) {
  launches.add().set(instances(elements[0], elements[1]), blocks, threads, argument);
}

template <typename Argument>
Launches only(const Taking<Argument>& instances, Elements elements, int64_t blocks,
              BlockShape threads, const Argument& argument) {
  Launches launches;
  add(launches, instances, elements, blocks, threads, argument);
  return launches;
}

template <typename Task>
Launches move_bytes(const Taking<Task>& instances, const Task& task, int multiprocessors) {
  constexpr int64_t kBlocksOfEach = 32;
  const int64_t blocks = divide_up(task.bytes, int64_t{bytes::kThreads} * kAlignment);
  return only(instances, {}, std::min(blocks, kBlocksOfEach * multiprocessors), {bytes::kThreads},
              task);
}

int bytes_of(Element element) {
  return element == Element::f32 ? 4 : 2;
}

struct ColumnBlocks {
  int across;
  BlockShape threads;
};

ColumnBlocks tile_columns(int width, int most_threads_across) {
  const int packs = width / kColumnLanes;
  const auto across = static_cast<int>(divide_up(packs, most_threads_across));
  const auto threads = static_cast<uint32_t>(divide_up(packs, across));
  return {across, {threads, kColumnThreads / threads}};
}

template <typename Task>
void add_finish(Launches& launches, const Taking<PartialSums<Task>>& finish, Elements elements,
                const Task& task, int64_t bands) {
  add(launches, finish, elements, divide_up(task.shape.width, kFinishWidth),
      {kFinishWidth, kFinishDepth}, {task, static_cast<int>(bands)});
}

template <typename Task>
void add_column_sums(Launches& launches, const ColumnKernels<Task>& kernels, Elements elements,
                     int64_t rows_in_flight, const Task& task, int multiprocessors) {
  const auto rounds_of = [&](const ColumnBlocks& blocks) {
    return divide_up(task.shape.rows, rows_in_flight * blocks.threads.down);
  };
  // A few rounds in one block take less time than a second launch. Narrow blocks have more threads
  // for each column, and so reach further down. Each still reads whole 32-byte sectors.
  constexpr int64_t kFewRounds = 12;
  constexpr int kPacksOfSector = 2;
  const ColumnBlocks wide = tile_columns(task.shape.width, kMostColumnsPerBlock / kColumnLanes);
  const ColumnBlocks narrow = tile_columns(task.shape.width, kPacksOfSector);
  const bool needs_no_finish = rounds_of(narrow) <= kFewRounds;
  const auto [across, threads] = needs_no_finish && rounds_of(wide) > 2 ? narrow : wide;
  const int64_t room = multiprocessors * kColumnBlocksPerMultiprocessor / across;
  const int64_t bands = needs_no_finish ? 1 : std::clamp<int64_t>(room, 1, rounds_of(wide));
  add(launches, kernels.sum, elements, bands * across, threads, {task, across});
  if (bands > 1) add_finish(launches, kernels.finish, elements, task, bands);
}

BlockShape row_norm_block(int width, uint32_t wanted_threads) {
  constexpr int kColumnsOfWarp = row_norm::kLanes * row_norm::kPacks * kWarp;
  const auto across = static_cast<uint32_t>(divide_up(width, kColumnsOfWarp) * kWarp);
  return {across, std::max(1U, wanted_threads / across)};
}

int64_t row_norm_blocks(Shape shape, Element element, BlockShape threads) {
  return divide_up(shape.rows, int64_t{row_norm::rows_at_once(bytes_of(element))} * threads.down);
}

// For softmax and cross-entropy, whose first element is 16-bit.
template <typename Task>
Launches walk_rows(const Taking<Task>& instances, Elements elements, const Task& task,
                   uint32_t most_across) {
  const int64_t columns_of_thread = int64_t{row_lanes(2, bytes_of(elements[1]))} * kRowRounds;
  uint32_t across = kWarp;
  while (across < most_across && across * columns_of_thread < task.shape.width) across *= 2;
  const BlockShape threads{across, std::max(1U, 4 * kWarp / across)};
  return only(instances, elements, divide_up(task.shape.rows, threads.down), threads, task);
}

int64_t lstm_blocks(Shape shape) {
  return divide_up(shape.rows * shape.width, int64_t{lstm::kThreads} * lstm::kLanes);
}

int64_t scaling_blocks(int64_t accesses, int multiprocessors) {
  constexpr int64_t kBlocksPerMultiprocessor = 8;
  return std::clamp<int64_t>(divide_up(accesses, scaling::kThreads), 1,
                             multiprocessors * kBlocksPerMultiprocessor);
}

template <int kCapacity, typename Setting>
bool take_table(const Taking<casts::Table<kCapacity, Setting>>& instances,
                std::span<const CastSpan>& spans, Elements elements, Setting setting,
                Launch& launch) {
  casts::Table<kCapacity, Setting> table{};
  table.setting = setting;
  int64_t tiles = 0;
  for (; !spans.empty() && table.count < kCapacity; spans = spans.subspan(1)) {
    if (spans[0].size == 0) continue;
    table.spans[table.count] = spans[0];
    table.first_tile[table.count++] = static_cast<int>(tiles);
    tiles += divide_up(spans[0].size, casts::kTile);
  }
  launch.set(instances(elements[0], elements[1]), tiles, {casts::kThreads}, table);
  return tiles > 0;
}

template <typename Setting>
bool take_spans(const SpanKernels<Setting>& kernels, std::span<const CastSpan>& spans,
                Elements elements, Setting setting, Launch& launch) {
  if (spans.empty()) return false;
  return spans.size() <= casts::kFewSpans
             ? take_table(kernels.few, spans, elements, setting, launch)
             : take_table(kernels.many, spans, elements, setting, launch);
}

}  // namespace

Launches launches_of(const ColumnSum& task, int multiprocessors) {
  Launches launches;
  add_column_sums(launches, catalogue().column_sum, {task.input.element}, kRowsOfOneMatrix, task,
                  multiprocessors);
  return launches;
}

Launches launches_of(const BatchNorm& task, int multiprocessors) {
  Launches launches;
  if (task.moments == nullptr) {
    add(launches, catalogue().running_factors, {}, divide_up(task.shape.width, kColumnThreads),
        {kColumnThreads}, task);
  } else {
    add_column_sums(launches, catalogue().batch_moments, {task.input.element}, kRowsOfOneMatrix,
                    task, multiprocessors);
  }
  return launches;
}

Launches launches_of(const BatchNormBackward& task, int multiprocessors) {
  const Elements elements{task.input.element, task.output_gradient.element};
  Launches launches;
  add_column_sums(launches, catalogue().batch_parameter_gradients, elements, kRowsOfTwoMatrices,
                  task, multiprocessors);
  if (task.input_gradient == nullptr) return launches;
  const auto [across, threads] = tile_columns(task.shape.width, 2 * kWarp);
  const int64_t bands =
      divide_up(task.shape.rows, int64_t{batch_norm::kRowsPerThread} * threads.down);
  add(launches, catalogue().batch_input_gradient, elements, bands * across, threads,
      {task, across});
  return launches;
}

Launches launches_of(const RowNorm& task, int /*multiprocessors*/) {
  const BlockShape threads = row_norm_block(task.shape.width, 4 * kWarp);
  return only(catalogue().row_norm, {task.short_output.element, task.input.element},
              row_norm_blocks(task.shape, task.input.element, threads), threads, task);
}

Launches launches_of(const RowNormBackward& task, int multiprocessors) {
  const Elements elements{task.input.element, task.output_gradient.element};
  const BlockShape threads = row_norm_block(task.shape.width, row_norm::kMostThreads);
  const int64_t blocks = std::min<int64_t>(
      multiprocessors, row_norm_blocks(task.shape, task.output_gradient.element, threads));
  Launches launches;
  add(launches, catalogue().row_norm_backward, elements, blocks, threads, task);
  if (task.weight_gradient != nullptr || task.bias_gradient != nullptr) {
    add_finish(launches, catalogue().row_parameter_gradients, {}, task, blocks);
  }
  return launches;
}

Launches launches_of(const MaxPool& task, int /*multiprocessors*/) {
  return only(catalogue().max_pool, {task.input.element},
              divide_up(max_pool::output_packs(task.pool), max_pool::kThreads),
              {max_pool::kThreads}, task);
}

Launches launches_of(const MaxPoolBackward& task, int /*multiprocessors*/) {
  return only(catalogue().max_pool_backward, {task.output_gradient.element},
              divide_up(max_pool::input_packs(task.pool), max_pool::kThreads), {max_pool::kThreads},
              task);
}

Launches launches_of(const Softmax& task, int /*multiprocessors*/) {
  return walk_rows(catalogue().softmax, {task.input.element, task.output.element}, task,
                   kMostRowThreads);
}

Launches launches_of(const SoftmaxBackward& task, int /*multiprocessors*/) {
  return walk_rows(catalogue().softmax_backward, {task.input_gradient.element, task.output.element},
                   task, kMostRowThreads);
}

Launches launches_of(const CrossEntropy& task, int /*multiprocessors*/) {
  Launches launches =
      walk_rows(catalogue().cross_entropy, {task.kept_logits.element, task.logits.element}, task,
                cross_entropy::kThreads);
  if (task.classes.reduction != Reduction::none) {
    add(launches, catalogue().total_losses, {}, 1, {kMostRowThreads}, task);
  }
  return launches;
}

Launches launches_of(const CrossEntropyBackward& task, int /*multiprocessors*/) {
  return walk_rows(catalogue().cross_entropy_backward,
                   {task.kept_logits.element, task.logit_gradient.element}, task,
                   cross_entropy::kThreads);
}

Launches launches_of(const LstmCell& task, int /*multiprocessors*/) {
  return only(catalogue().lstm_cell, {task.element}, lstm_blocks(task.shape), {lstm::kThreads},
              task);
}

Launches launches_of(const LstmCellBackward& task, int /*multiprocessors*/) {
  return only(catalogue().lstm_cell_backward, {task.element}, lstm_blocks(task.shape),
              {lstm::kThreads}, task);
}

Launches launches_of(const SumSquares& task, int /*multiprocessors*/) {
  return only(catalogue().sum_squares, {}, task.parts, {scaling::kThreads}, task);
}

Launches launches_of(const ChooseFactor& task, int multiprocessors) {
  constexpr int64_t kElementsOfThread = 32;  // each block chooses for itself, so there are few
  return only(catalogue().choose_factor, {},
              scaling_blocks(task.scaled.size / kElementsOfThread, multiprocessors),
              {scaling::kThreads}, task);
}

Launches launches_of(const RunNorms& task, int /*multiprocessors*/) {
  Launches launches =
      only(catalogue().sum_chunks, {}, task.of.chunks(), {clipping::kThreads}, task);
  add(launches, catalogue().finish_norms, {}, task.of.count, {clipping::kThreads}, task);
  return launches;
}

Launches launches_of(const ClipRuns& task, int /*multiprocessors*/) {
  return only(catalogue().clip_chunks, {}, task.of.chunks(), {clipping::kThreads}, task);
}

Launches launches_of(const Quantise& task, int multiprocessors) {
  using quantise::kLanes, quantise::kThreads, quantise::kTile;
  constexpr int64_t kBlocksPerMultiprocessor = 6;
  const auto [rows, width] = task.shape;
  const int64_t filling = std::min(multiprocessors * kBlocksPerMultiprocessor, kMostFp8Maxima);
  Launches launches;
  Quantise measured = task;
  if (task.parts <= 0) {
    measured.parts =
        static_cast<int>(std::min(divide_up(rows * width / kLanes, kThreads), filling));
    add(launches, catalogue().find_largest, {task.input.element}, measured.parts, {kThreads}, task);
  }
  const int64_t tiles = divide_up(rows, kTile) * divide_up(width, kTile);
  add(launches, task.kind == Fp8Kind::gradient ? catalogue().write_e5m2 : catalogue().write_e4m3,
      {task.input.element}, std::min(divide_up(tiles, kThreads / kWarp), filling), {kThreads},
      measured);
  return launches;
}

Launches launches_of(const Fill& task, int multiprocessors) {
  return move_bytes(catalogue().fill, task, multiprocessors);
}

Launches launches_of(const Copy& task, int multiprocessors) {
  return move_bytes(catalogue().copy, task, multiprocessors);
}

bool take_launch(std::span<const CastSpan>& spans, Element from, Element to, Overflow overflow,
                 Launch& launch) {
  return take_spans(catalogue().casts, spans, {from, to}, overflow, launch);
}

bool take_launch(std::span<const CastSpan>& spans, Element from, Element to, Unscaling how,
                 Launch& launch) {
  return take_spans(catalogue().unscaling, spans, {from, to}, how, launch);
}

}  // namespace dropcast::cuda
