// The places in a job's source where operators are called, and what has been learnt of each.
#pragma once

#include <atomic>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dispatcher/torch/python_frames.h"

namespace dropcast {

struct SourceLine {
  const internals::SourceFile* file = nullptr;  // null if no Python code of the job's is running
  int number = 0;

  std::string_view path() const { return file == nullptr ? std::string_view() : file->path; }
  // From the folder in which the job started, or else the last two parts of it.
  std::string short_path() const;
  bool operator==(const SourceLine& other) const = default;
  bool operator<(const SourceLine& other) const {
    return std::pair(file, number) < std::pair(other.file, other.number);
  }
};

// One operator on one line, in one module. It lives as long as the process.
struct Site {
  SourceLine line;
  std::string_view operator_name;
  std::string_view module;  // empty if there is none, or its name is not known
  std::atomic<int64_t> calls_to_sample{0};
};
Site& site_at(SourceLine line, std::string_view lasting_operator_name, std::string module);
// At the innermost frame that is the job's own.
Site& current_site(std::string_view lasting_operator_name);
Site& site_with_no_line(std::string_view lasting_operator_name);

// The rule that has its line run in fp32, or else its operator.
std::string fp32_rule_for(const Site& site);
// How a rule names its module, or else its line or its operator.
std::string layer_target_for(const Site& site);
// The rule that keeps that out of FP8.
std::string bf16_rule_for(const Site& site);

// How far a call's result is from fp32's.
struct Sample {
  double error;         // relative to the result's size
  double spread_error;  // relative to how much it varies, which a large offset does not hide
};

struct SiteFacts {
  const Site* site = nullptr;
  int64_t repairs = 0;
  int64_t flushes = 0;          // of the deferred window
  int64_t ended_segments = 0;   // of replay, before they were full
  int64_t missed_segments = 0;  // which had no graph
  int64_t samples = 0;
  double worst_error = 0;
  std::set<const Site*> origins{};  // the layers that had lowered the worst sample's inputs
  // Of a layer that was lowered: its worst spread error, and the worst of its result's readers.
  bool is_layer = false;
  double own_error = 0;
  double readers_error = 0;
};

void add_count(const Site& site, int64_t SiteFacts::*count, int64_t more);
void note_layer(const Site& site);
void note_sample(const Site& site, Sample sample, std::set<const Site*> origins);
void forget_samples();
std::vector<SiteFacts> site_facts();

// One row for each operator on a line: that of the module with the most `weight`, with the counts
// of all. The heaviest come first, and those with no counts are left out.
std::vector<SiteFacts> lines_by(int64_t SiteFacts::*count,
                                c10::function_ref<double(const SiteFacts&)> weight);

}  // namespace dropcast
