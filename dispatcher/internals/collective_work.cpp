#include "dispatcher/internals/collective_work.h"

#include <dlfcn.h>

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <utility>
#include <vector>

#include "dispatcher/internals/patches.h"

namespace dropcast::internals {
namespace {

using Endings = std::vector<std::shared_ptr<Ending>>;
using WorkPointer = c10::intrusive_ptr<c10d::Work>;
using FuturePointer = c10::intrusive_ptr<c10::ivalue::Future>;

void finish_all(const Endings& endings) {
  for (const auto& ending : endings) ending->finish();
}

std::vector<at::Tensor> originals_of(std::vector<at::Tensor> tensors, const Endings& endings) {
  for (at::Tensor& tensor : tensors) {
    for (const auto& ending : endings) tensor = ending->original_of(tensor);
  }
  return tensors;
}

class WorkWithEndings final : public c10d::Work {
 public:
  WorkWithEndings(WorkPointer work, Endings endings)
      : c10d::Work(-1, work->retrieveOpType()),
        work_(std::move(work)),
        endings_(std::move(endings)) {}

  bool isCompleted() override { return finish_if(work_->isCompleted()); }
  bool wait(std::chrono::milliseconds timeout) override { return finish_if(work_->wait(timeout)); }
  void synchronize() override {
    work_->synchronize();
    finish_all(endings_);
  }
  void blockCurrentStream() override {
    work_->blockCurrentStream();
    finish_all(endings_);
  }
  FuturePointer getFuture() override {
    const FuturePointer future = work_->getFuture();
    const auto finish = [endings = endings_](c10::ivalue::Future& done) {
      const c10::IValue value = done.value();
      finish_all(endings);
      return value.isTensorList() ? originals_of(value.toTensorVector(), endings) : value;
    };
    return future->then(finish, future->elementType());
  }
  std::vector<at::Tensor> result() override { return originals_of(work_->result(), endings_); }

  [[nodiscard]] bool isSuccess() const override { return work_->isSuccess(); }
  [[nodiscard]] std::exception_ptr exception() const override { return work_->exception(); }
  [[nodiscard]] int sourceRank() const override { return work_->sourceRank(); }
  void abort() override { work_->abort(); }
  FuturePointer getFutureResult() override { return work_->getFutureResult(); }
  [[nodiscard]] float getDuration() const override { return work_->getDuration(); }
  [[nodiscard]] uint64_t getSequencenumber() const override { return work_->getSequencenumber(); }

 private:
  bool finish_if(bool has_ended) {
    if (has_ended) finish_all(endings_);
    return has_ended;
  }

  WorkPointer work_;
  Endings endings_;
};

// With no work, the collective is on the current stream already.
WorkPointer with_endings(WorkPointer work, Endings endings) {
  if (endings.empty()) return work;
  if (work) return c10::make_intrusive<WorkWithEndings>(std::move(work), std::move(endings));
  finish_all(endings);
  return work;
}

struct OpenGroup {
  int depth = 0;
  Endings endings;
};
thread_local OpenGroup open_group;

// Member functions are used as the free functions that they are in the Itanium ABI.
void (*real_start_group)(c10d::ProcessGroup*, c10::DeviceType) = nullptr;
WorkPointer (*real_end_group)(c10d::ProcessGroup*, c10::DeviceType) = nullptr;

void start_group(c10d::ProcessGroup* ranks, c10::DeviceType device) {
  real_start_group(ranks, device);
  ++open_group.depth;
}

WorkPointer end_group(c10d::ProcessGroup* ranks, c10::DeviceType device) {
  open_group.depth = std::max(open_group.depth - 1, 0);
  Endings endings = open_group.depth == 0 ? std::exchange(open_group.endings, {}) : Endings();
  return with_endings(real_end_group(ranks, device), std::move(endings));
}

}  // namespace

void watch_collective_groups() {
  constexpr Patch kTable("ProcessGroup table");
  void* const symbol = dlsym(RTLD_DEFAULT, kTable.row().symbol);
  if (!kTable.record(symbol != nullptr)) return;
  void** const table = static_cast<void**>(symbol) + 2;  // after an offset and the type's record
  kTable.record(
      replace_virtual(table, &c10d::ProcessGroup::endCoalescing, real_end_group, end_group) &&
      replace_virtual(table, &c10d::ProcessGroup::startCoalescing, real_start_group, start_group));
}

bool is_in_collective_group() {
  return open_group.depth > 0;
}

bool is_work(const c10::IValue& result) {
  return result.isCustomClass();
}

c10::IValue with_ending(const c10::IValue& work, std::shared_ptr<Ending> ending) {
  if (!is_in_collective_group()) {
    return with_endings(work.toCustomClass<c10d::Work>(), {std::move(ending)});
  }
  open_group.endings.push_back(std::move(ending));
  return work;
}

}  // namespace dropcast::internals
