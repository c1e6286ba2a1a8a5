// What libdropcast_output.so offers to the command, which calls it through ctypes.
#include <exception>
#include <string>

#include "dispatcher/report/output/check_layout.h"
#include "dispatcher/report/output/layout.h"
#include "dispatcher/report/output/user_files.h"

namespace output = dropcast::output;

#pragma GCC visibility push(default)
extern "C" {

// Gives the text to `take`. Returns false instead if `json` is not a report.
bool dropcast_lay_out(const char* json, bool is_for_python, void (*take)(const char* text)) {
  try {
    const auto report = dropcast::Json::parse(json);
    const std::string check = output::check_text_of(
        report, is_for_python ? output::Reader::in_python : output::Reader::in_shell);
    take((output::table_of(report) + (check.empty() ? "" : "\n") + check).c_str());
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool dropcast_is_stream(const char* path) {
  return output::is_stream(path);
}

int dropcast_write_error_for(const char* path) {
  return output::write_error_for(path);
}

bool dropcast_may_put_report_at(const char* path) {
  return output::may_put_report_at(path);
}

int dropcast_write_file(const char* path, const char* contents, size_t size) {
  return output::write_file(path, {contents, size});
}

}  // extern "C"
#pragma GCC visibility pop
