#include "dispatcher/lazy/ops/gathers.h"

#include <ATen/ops/aminmax.h>

#include <algorithm>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

bool are_in_reach(const at::Tensor& table, const at::Tensor& indices) {
  return table.defined() && is_in_reach(table, table.device()) &&
         are_indices_in_reach(indices, table.device()) && indices.dim() > 0;
}

std::optional<int64_t> only_tensor_in(const c10::IValue& list) {
  const c10::ArrayRef<c10::IValue> items = list.toListRef();
  const auto is_tensor = [](const c10::IValue& each) {
    return each.isTensor() && each.toTensor().defined();
  };
  if (std::ranges::count_if(items, is_tensor) != 1) return std::nullopt;
  return std::ranges::find_if(items, is_tensor) - items.begin();
}

// The strides are over the result's sizes.
struct Picking {
  at::DimVector sizes;
  at::DimVector table_strides;
  at::DimVector index_strides;
  bool allows_negative = false;
};

std::optional<Sketch> sketch_picking(const at::Tensor& table, int64_t dim,
                                     const at::Tensor& indices, const Picking& picking) {
  const auto rows = static_cast<int32_t>(table.size(dim));
  const int32_t lowest = picking.allows_negative ? -rows : 0;
  if (rows != table.size(dim) || !may_be_within(indices, lowest, rows)) return std::nullopt;
  Sketch made(Gather(), table.device(), table.scalar_type(),
              layout_in(c10::MemoryFormat::Contiguous, picking.sizes));
  const at::Tensor first_row = strided(table, picking.sizes, picking.table_strides);
  const at::Tensor spread = strided(indices, picking.sizes, picking.index_strides);
  if (!made.take({Term{&first_row}, Term{&spread}})) return std::nullopt;
  made.sources = {&storage_of(table), &storage_of(indices)};
  made.value->as<Gather>().rows = {lowest, rows, static_cast<int32_t>(table.stride(dim))};
  return made;
}

}  // namespace

bool may_be_within(const at::Tensor& indices, int64_t lowest, int64_t end) {
  if (!indices.is_cpu()) return true;
  const BareOperators bare;
  const auto [least, most] = at::aminmax(indices);
  return least.item<int64_t>() >= lowest && most.item<int64_t>() < end;
}

std::optional<Sketch> sketch_selection(const at::Tensor& table, int64_t dim,
                                       const at::Tensor& indices, bool allows_negative) {
  if (!are_in_reach(table, indices)) return std::nullopt;
  Picking picking;
  picking.allows_negative = allows_negative;
  const auto add = [&](int64_t size, int64_t in_table, int64_t in_indices) {
    picking.sizes.push_back(size);
    picking.table_strides.push_back(in_table);
    picking.index_strides.push_back(in_indices);
  };
  for (int64_t own = 0; own < table.dim(); ++own) {
    if (own != dim) add(table.size(own), table.stride(own), 0);
    for (int64_t i = 0; own == dim && i < indices.dim(); ++i)
      add(indices.size(i), 0, indices.stride(i));
  }
  return sketch_picking(table, dim, indices, picking);
}

std::optional<Sketch> sketch_index_select(Arguments arguments) {
  const at::Tensor& table = arguments[0].toTensor();
  const at::Tensor& indices = arguments[2].toTensor();
  const std::optional<int64_t> dim = dimension_of(arguments[1].toInt(), table.dim());
  return dim && indices.dim() == 1 ? sketch_selection(table, *dim, indices) : std::nullopt;
}

std::optional<Sketch> sketch_embedding(Arguments arguments) {
  const at::Tensor& table = arguments[0].toTensor();
  return table.dim() == 2 ? sketch_selection(table, 0, arguments[1].toTensor()) : std::nullopt;
}

std::optional<Sketch> sketch_indexing(Arguments arguments) {
  const at::Tensor& table = arguments[0].toTensor();
  const std::optional<int64_t> dim = only_tensor_in(arguments[1]);
  if (!dim || std::ssize(arguments[1].toListRef()) > table.dim()) return std::nullopt;
  const at::Tensor& indices = arguments[1].toListRef()[*dim].toTensor();
  // ATen's result takes its strides from these two, even those of dimensions of size 1.
  const auto is_plainly_ordered = [](const at::Tensor& each) {
    return each.strides() ==
           at::IntArrayRef(layout_in(c10::MemoryFormat::Contiguous, each.sizes()).strides);
  };
  if (!are_in_reach(table, indices) || !is_plainly_ordered(table) || !is_plainly_ordered(indices)) {
    return std::nullopt;
  }
  return sketch_selection(table, *dim, indices, /*allows_negative=*/true);
}

std::optional<Sketch> sketch_gather(Arguments arguments) {
  const at::Tensor& table = arguments[0].toTensor();
  const at::Tensor& indices = arguments[2].toTensor();
  const std::optional<int64_t> dim = dimension_of(arguments[1].toInt(), table.dim());
  if (!dim || !are_in_reach(table, indices) || indices.dim() != table.dim()) return std::nullopt;
  for (int64_t other = 0; other < table.dim(); ++other) {
    if (other != *dim && indices.size(other) > table.size(other)) return std::nullopt;
  }
  Picking picking{at::DimVector(indices.sizes()), at::DimVector(table.strides()),
                  at::DimVector(indices.strides())};
  picking.table_strides[*dim] = 0;
  return sketch_picking(table, *dim, indices, picking);
}

}  // namespace dropcast::lazy
