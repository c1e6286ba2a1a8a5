#include "dispatcher/scaling/undo_log.h"

#include <ATen/ops/empty.h>

#include "dispatcher/internals/local_shard.h"
#include "kernels/raw_tensor.h"

namespace dropcast::scaling {
namespace {

at::Tensor bytes_of(const c10::Storage& storage) {
  return at::empty({0}, at::TensorOptions(storage.device()).dtype(c10::kByte)).set_(storage);
}

}  // namespace

void UndoLog::note_write(const at::Tensor& written) {
  const at::Tensor tensor = internals::local_shard_of(written);
  if (!kernels::is_plain(tensor)) return;
  const c10::Storage& storage = tensor.storage();
  if (before_.contains(storage.unsafeGetStorageImpl())) return;
  std::erase_if(before_, [](const auto& entry) { return entry.second.storage.expired(); });
  const kernels::BareOperators bare;
  before_.emplace(storage.unsafeGetStorageImpl(),
                  Copy{storage.getWeakStorageImpl(),
                       bytes_of(storage).to(c10::kCPU, c10::kByte, false, /*copy=*/true)});
}

void UndoLog::undo() {
  const kernels::BareOperators bare;
  for (const auto& [address, copy] : before_) {
    const c10::Storage storage(copy.storage.lock());
    if (storage && storage.nbytes() == copy.bytes.nbytes()) bytes_of(storage).copy_(copy.bytes);
  }
  forget();
}

}  // namespace dropcast::scaling
