// A job runs with its environment's libstdc++, and conda's is often older than the compiler's.
// These are the parts that libtorch's headers need of a newer one than GCC 9's, so the backend has
// its own.
#include <cxxabi.h>

#include <exception>
#include <sstream>
#include <string>

#if _GLIBCXX_RELEASE >= 11
template std::string std::basic_stringbuf<char>::str() const&;
#endif

#if _GLIBCXX_RELEASE >= 14
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}
#endif
