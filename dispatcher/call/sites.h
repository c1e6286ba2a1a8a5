// The places in a job's source where operators are called, and what has been learnt of each.
#pragma once

#include <atomic>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dispatcher/internals/python_frames.h"

namespace dropcast {

struct SourceLine {
  const internals::SourceFile* file = nullptr;  // null if no Python code of the job's is running
  int number = 0;

  std::string_view path() const { return file == nullptr ? std::string_view() : file->path; }
  // From the folder in which the job started, or else the last two parts of it.
  std::string short_path() const;
  bool operator<(const SourceLine& other) const {
    return std::pair(file, number) < std::pair(other.file, other.number);
  }
};

// The innermost frame that is the job's own.
SourceLine current_line();

// One operator on one line. It lives as long as the process.
struct Site {
  SourceLine line;
  std::string_view operator_name;
  std::atomic<int64_t> calls_to_sample{0};
};
Site& site_at(SourceLine line, std::string_view lasting_operator_name);

struct SiteFacts {
  const Site* site = nullptr;
  int64_t repairs = 0;
  int64_t flushes = 0;  // of the deferred window
  int64_t samples = 0;
  double worst_error = 0;
  std::set<const Site*> origins;  // the layers that had lowered the worst sample's inputs
};

void note_repairs(const Site& site, int64_t count);
void note_flushes(const Site& site, int64_t count);
void note_sample(const Site& site, double error, std::set<const Site*> origins);
std::vector<SiteFacts> site_facts();

}  // namespace dropcast
