// A job runs with its environment's libstdc++, and conda's is often older than the compiler's.
// These are the parts that libtorch's headers need of a newer one than GCC 9's, so the backend has
// its own.
#include <cxxabi.h>

#include <exception>
#include <new>
#include <sstream>
#include <string>

#if _GLIBCXX_RELEASE >= 11
template std::string std::basic_stringbuf<char>::str() const&;

void std::__throw_bad_array_new_length() {  // NOLINT(cert-dcl58-cpp)
  throw std::bad_array_new_length();
}
#endif

#if _GLIBCXX_RELEASE >= 14
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}
#endif
