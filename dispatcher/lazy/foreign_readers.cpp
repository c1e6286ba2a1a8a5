#include "dispatcher/lazy/foreign_readers.h"

#include <c10/util/hash.h>

#include "dispatcher/lazy/engine.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/stack_fingerprint.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast::lazy {
namespace {

// The stream to wait for, if the storage has work pending on a GPU.
std::optional<c10::Stream> note_foreign_read(const c10::Storage& storage) {
  constexpr size_t kMostSites = 4096;
  if (!storage.device().is_cuda() || !internals::is_held_back(*storage.unsafeGetStorageImpl()) ||
      is_any_capture_under_way()) {
    return std::nullopt;
  }
  const Engine::Access engine;
  const Value* const pending = engine->graph.pending_in(storage);
  if (pending == nullptr || engine.is_nested()) return std::nullopt;
  Job::learn(Fact::has_foreign_readers);
  if (engine->sites_of_foreign_reads.size() == kMostSites) engine->sites_of_foreign_reads.clear();
  engine->sites_of_foreign_reads.insert(pending->site);
  return pending->stream;
}

}  // namespace

uint64_t site_of(const Value& value) {
  if (!Job::knows(Fact::has_foreign_readers) || !value.device.is_cuda()) return 0;
  // C++ code and backward passes have no Python stack, so there the size has to do.
  const uint64_t stack = internals::stack_fingerprint().value_or(0);
  const codegen::Op formula =
      value.is<Pointwise>() ? value.as<Pointwise>().formula : codegen::Op::copy;
  return c10::get_hash(stack, stack == 0 ? value.box.count() : 0, value.operation.index(),
                       formula) |
         1U;
}

void before_foreign_use(const c10::Storage& storage) {
  const std::optional<c10::Stream> stream = note_foreign_read(storage);
  before_use(storage);
  before_write(storage);
  const OwnWaits no_flush;
  if (stream) stream->synchronize();
}

void forget_foreign_readers() {
  const Engine::Access engine;
  engine->sites_of_foreign_reads.clear();
}

}  // namespace dropcast::lazy
