// Redirects the calls that loaded libraries make to an imported symbol.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace dropcast::internals {

// Points the import slots for `symbol` at `replacement`, in each loaded library whose path
// contains `library`, except the library that holds this code. Returns the number of slots.
int redirect_import(std::string_view library, std::string_view symbol, void* replacement);
constexpr const char* kMainProgram = "the main program";  // as `library`

// The same for every call through a slot: also the defining library's, this one's, and those of
// libraries that are loaded later. Sets `original` first, and returns whether it was found.
bool interpose(const char* library, const char* symbol, void*& original, void* replacement);

// The same, but PyTorch's own slots stay as they are, which saves searching them.
bool interpose_for_foreign_code(const char* library, const char* symbol, void*& original,
                                void* replacement);

struct Import {
  const char* library;  // its path
  const char* symbol;
  void** slot;
};
using NameFilter = bool (*)(std::string_view);
std::vector<Import> imports_of(NameFilter takes_library, NameFilter takes_symbol);

// What the loader gives that library for the symbol, or else null.
void* definition_for(const char* library, const char* symbol);

// The segment of a library, or of the program, in which an address lies.
struct LoadedLibrary {
  std::string_view path;
  uintptr_t start;
  size_t bytes;
  bool is_ours;

  bool holds(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - start < bytes;
  }
};
std::optional<LoadedLibrary> library_at(const void* address);

bool is_pytorchs(std::string_view library_path);

// Writes to a loaded library's table, even a read-only one. False if the slot is in no library.
bool overwrite_slot(void** slot, void* value);

// Replaces `original` in the virtual table whose symbol is `table`. Returns whether it was there.
bool redirect_virtual(const char* table, const void* original, void* replacement);

// The same for the function `member`, in a table as an object points to it.
template <typename Member, typename Function>
bool replace_virtual(void** table, Member member, Function*& original, Function* replacement) {
  // In the Itanium ABI, a pointer to a virtual function holds its offset in the class's table. Some
  // processors add 1 to that.
  struct Pointer {
    size_t offset;
    ptrdiff_t adjustment;
  };
  void** const slot = table + std::bit_cast<Pointer>(member).offset / sizeof(void*);
  original = reinterpret_cast<Function*>(*slot);
  return overwrite_slot(slot, reinterpret_cast<void*>(replacement));
}

constexpr const char* kPythonBindings = "libtorch_python.so";
bool has_library(const char* name);
inline bool has_python_bindings() {
  return has_library(kPythonBindings);
}

}  // namespace dropcast::internals
