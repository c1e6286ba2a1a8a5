// The process's one window, its lock, and the ways to flush it.
#pragma once

#include <array>
#include <atomic>

#include "dispatcher/lazy/closure.h"
#include "dispatcher/lazy/planner/schedule_cache.h"
#include "dispatcher/lazy/window.h"
#include "support/forks.h"

namespace dropcast::lazy {

class Engine {
 public:
  // Holds the lock. A thread that is inside already, as when an allocation runs the job's code, is
  // `nested`, and must start nothing new.
  class Access {
   public:
    Access();
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

    bool is_nested() const { return is_nested_; }
    Engine* operator->() const { return &engine_; }
    Engine& operator*() const { return engine_; }

   private:
    Engine& engine_;
    bool& is_inside_;
    bool is_nested_;
  };

  // These need no lock.
  static bool has_young() { return instance().has_young_.load(std::memory_order_acquire); }
  static bool has_awaited() { return instance().has_awaited_.load(std::memory_order_acquire); }

  // The first one's launch stores the others too, if it can.
  void compute(c10::ArrayRef<Value*> values, Flush reason);
  void compute(Value& value, Flush reason) { compute({&value}, reason); }
  void compute_readers_of(const c10::StorageImpl& storage);
  // Computes the values that have been pending for too long and are not cheap.
  void review_old();
  // The same, whatever their age.
  void review_all(Flush reason);
  void compute_small(int64_t most_bytes);
  void compute_all(Flush reason, Extent extent);

  Graph graph;
  ScheduleCache schedules;
  ska::flat_hash_set<uint64_t> sites_of_foreign_reads;
  int64_t recorded_operators = 0;
  int64_t windows = 0;
  int64_t launches = 0;  // of generated kernels
  std::array<int64_t, kFlushNames.size()> flushes{};

 private:
  static Engine& instance();
  void lock();
  void run_due(Flush reason, bool may_keep);
  void run(Value& value, Flush reason, bool may_keep);
  void run_dropped(Flush reason);
  bool is_cheap_to_keep(Value& value);
  void run_schedule(Schedule& schedule, Flush reason);
  void order_late_launch(const Schedule& schedule);

  ForkSafeMutex mutex_;
  Closure closure_{graph};
  std::vector<Graph::Result> results_;  // kept for its capacity
  std::atomic<bool> has_young_{false};
  std::atomic<bool> has_awaited_{false};
};

}  // namespace dropcast::lazy
