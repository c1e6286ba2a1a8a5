// Note [Replay]
//
// A BERT step launches 640 kernels. Each costs the host 4 µs in the driver, and a product or a
// convolution several times that in its library. The GPU is idle for most of the step, though the
// next step will launch the same kernels in the same order.
//
// So a launch only adds a command to a queue: a function, its grid and the bytes of its arguments.
// The queue is cut into segments. One whose functions have come in that order before is launched as
// a CUDA graph, with one call. Its nodes first get whichever grids and arguments have changed.
//
// Python, autograd, ATen and the allocator all run as ever, and only then is anything matched. So
// nothing is frozen: a new address, learning rate, random offset or length is just other bytes. No
// tensor is kept, and none is overwritten.
//
// 1. The GPU gets the same launches as without replay, in the same order. So no bit changes.
// 2. The queue is submitted before any other call that gives CUDA work, waits or frees memory, and
//    before code outside PyTorch gets an address. Work on exposed memory is not queued.
// 3. Nothing runs that the job has not asked for, and nothing waits long: see LaunchThread.
// 4. A launch that might fail is not queued, so it raises at its own line.
// 5. Without a graph, the same commands are launched one by one.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "kernels/replay/segments.h"

namespace dropcast::replay {

// That of one device. Any thread may use it, and it takes no lock but its own.
class Queue {
 public:
  explicit Queue(Executor& executor) : segments_(executor, budget_) {}

  void add(const Command& command, void* stream);
  // Launches the segments that are full.
  void launch_full_segments();
  // Whether those are left for another thread. If not, the thread that fills one launches it.
  void leave_full_segments(bool leaves) { leaves_full_segments_ = leaves; }
  // The core on which a segment last became full.
  int core_of_job() const { return core_of_job_.load(std::memory_order_relaxed); }
  // Launches everything. It costs one load if the queue is empty.
  void submit() {
    if (has_commands_.load(std::memory_order_acquire)) submit_now();
  }
  // The device has nothing left to do, so the next segments are short, and start at once.
  void note_wait();
  void end_step();
  // Submits, and frees all graphs.
  void forget();

  // How many commands it has been given.
  uint64_t added() const { return added_.load(std::memory_order_relaxed); }
  // How many times it was submitted before its segment was full.
  int64_t interruptions() const { return interruptions_.load(std::memory_order_relaxed); }
  int64_t misses() const { return segments_.misses(); }
  // It grows at each wait and each step.
  uint64_t epoch() const { return epoch_.load(std::memory_order_relaxed); }
  Budget& budget() { return budget_; }
  Counts counts() const;

 private:
  void submit_now();
  bool is_segment_full() const;
  void end_segment();

  // Segments move between these lists, so that they keep their memory.
  std::mutex mutex_;
  std::list<Segment> open_{1};  // the first is being filled, and the rest are spare
  std::list<Segment> full_;
  uint64_t hash_of_latest_ = 0;  // of the last few functions
  size_t since_wait_ = 0;        // commands, in segments that have ended

  mutable std::mutex launch_mutex_;  // it is taken before the other
  Budget budget_;
  Segments segments_;

  std::atomic<bool> has_commands_{false};  // that the driver has not got
  std::atomic<bool> leaves_full_segments_{false};
  std::atomic<int> core_of_job_{-1};
  std::atomic<uint64_t> added_{0};
  std::atomic<int64_t> interruptions_{0};
  std::atomic<uint64_t> epoch_{0};
};

}  // namespace dropcast::replay
