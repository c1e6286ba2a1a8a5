#include "dispatcher/torch/import_slots.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
namespace dropcast::internals {
namespace {

#if defined(__x86_64__)
constexpr auto kCallSlot = R_X86_64_JUMP_SLOT;
constexpr auto kAddressSlot = R_X86_64_GLOB_DAT;
constexpr auto kPointer = R_X86_64_64;
#elif defined(__aarch64__)
constexpr auto kCallSlot = R_AARCH64_JUMP_SLOT;
constexpr auto kAddressSlot = R_AARCH64_GLOB_DAT;
constexpr auto kPointer = R_AARCH64_ABS64;
#else
#error "dropcast supports x86-64 and AArch64 Linux"
#endif

struct Request {
  std::string_view library;
  std::string_view symbol;
  void* replacement;
  bool is_for_all = false;
  bool skips_pytorch = false;
  int slots = 0;
};

class Library {
 public:
  explicit Library(const dl_phdr_info& info)
      : base_(info.dlpi_addr), headers_(info.dlpi_phdr, info.dlpi_phnum) {}

  const Elf64_Phdr* segment_at(uintptr_t address, Elf64_Word type) const {
    for (const Elf64_Phdr& header : headers_) {
      if (header.p_type == type && address - (base_ + header.p_vaddr) < header.p_memsz) {
        return &header;
      }
    }
    return nullptr;
  }

  // Call slots come first: code tests the address slot of a weak symbol before it calls.
  template <typename Visit>
  void visit_slots(Visit visit_slot) const {
    const auto* const symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto* const names = table<char>(DT_STRTAB);
    if (symbols == nullptr || names == nullptr) return;
    // Relative relocations, by far the most, are sorted to the front and name no symbol.
    for (const auto relocations : {relocations_in(DT_JMPREL, DT_PLTRELSZ),
                                   relocations_in(DT_RELA, DT_RELASZ).subspan(tag(DT_RELACOUNT))}) {
      for (const Elf64_Rela& relocation : relocations) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type != kCallSlot && type != kAddressSlot && type != kPointer) continue;
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        visit_slot(base_ + relocation.r_offset, names + symbol.st_name,
                   symbol.st_shndx == SHN_UNDEF);
      }
    }
  }

  void redirect(Request& request) const {
    visit_slots([&](uintptr_t slot, const char* symbol, bool is_import) {
      if ((is_import || request.is_for_all) && request.symbol == symbol)
        request.slots += write(slot, request.replacement) ? 1 : 0;
    });
  }

  bool write(uintptr_t slot, void* value) const {
    const auto page_size = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    void* const page = reinterpret_cast<void*>(slot - slot % page_size);
    // The loader protects only the whole pages of the read-only-after-relocation segment.
    const Elf64_Phdr* const sealed = segment_at(slot, PT_GNU_RELRO);
    const Elf64_Word flags = segment_at(slot, PT_LOAD)->p_flags;
    const bool read_only =
        (flags & PF_W) == 0 ||
        (sealed != nullptr &&
         slot / page_size < (base_ + sealed->p_vaddr + sealed->p_memsz) / page_size);
    const int usual = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
    if (read_only && mprotect(page, page_size, usual | PROT_WRITE) != 0) return false;
    __atomic_store_n(reinterpret_cast<void**>(slot), value, __ATOMIC_RELEASE);
    if (read_only) mprotect(page, page_size, usual);
    return true;
  }

 private:
  uintptr_t tag(Elf64_Sxword wanted) const {
    for (const Elf64_Phdr& header : headers_) {
      if (header.p_type != PT_DYNAMIC) continue;
      const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + header.p_vaddr);
      for (; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == wanted) return entry->d_un.d_val;
      }
    }
    return 0;
  }

  template <typename T>
  const T* table(Elf64_Sxword wanted) const {
    const uintptr_t address = tag(wanted);
    if (address == 0) return nullptr;
    // glibc makes these addresses absolute, except in a read-only dynamic section.
    return reinterpret_cast<const T*>(address < base_ ? base_ + address : address);
  }

  std::span<const Elf64_Rela> relocations_in(Elf64_Sxword start, Elf64_Sxword bytes) const {
    return {table<Elf64_Rela>(start), tag(bytes) / sizeof(Elf64_Rela)};
  }

  uintptr_t base_;
  std::span<const Elf64_Phdr> headers_;
};

int visit(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& request = *static_cast<Request*>(data);
  const Library library(*info);
  const bool ours = library.segment_at(reinterpret_cast<uintptr_t>(&visit), PT_LOAD) != nullptr;
  const std::string_view name = *info->dlpi_name == '\0' ? kMainProgram : info->dlpi_name;
  if (request.skips_pytorch && is_pytorchs(name)) return 0;
  if (request.is_for_all || (!ours && name.find(request.library) != std::string_view::npos)) {
    library.redirect(request);
  }
  return 0;
}

struct Listing {
  NameFilter takes_library;
  NameFilter takes_symbol;
  std::vector<Import> found;
};

int list_imports(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& listing = *static_cast<Listing*>(data);
  const char* const name = *info->dlpi_name == '\0' ? kMainProgram : info->dlpi_name;
  if (!listing.takes_library(name)) return 0;
  Library(*info).visit_slots([&](uintptr_t slot, const char* symbol, bool is_import) {
    if (is_import && listing.takes_symbol(symbol))
      listing.found.push_back({name, symbol, reinterpret_cast<void**>(slot)});
  });
  return 0;
}

struct Store {
  uintptr_t slot;
  void* value;
};

int store_if_inside(dl_phdr_info* info, size_t /*size*/, void* data) {
  const auto& [slot, value] = *static_cast<const Store*>(data);
  const Library library(*info);
  return library.segment_at(slot, PT_LOAD) != nullptr && library.write(slot, value) ? 1 : 0;
}

struct Search {
  uintptr_t address;
  std::optional<LoadedLibrary> found;
};

int note_if_inside(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& [address, found] = *static_cast<Search*>(data);
  const Library library(*info);
  const Elf64_Phdr* const segment = library.segment_at(address, PT_LOAD);
  if (segment == nullptr) return 0;
  found = {info->dlpi_name, info->dlpi_addr + segment->p_vaddr, segment->p_memsz,
           library.segment_at(reinterpret_cast<uintptr_t>(&visit), PT_LOAD) != nullptr};
  return 1;
}

// For libraries that are loaded from now on, and for `dlsym`.
bool change_definition(const char* library, const char* symbol, void*& original,
                       void* replacement) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  original = handle == nullptr ? nullptr : dlsym(handle, symbol);
  Dl_info info{};
  void* definition = nullptr;
  if (original == nullptr || dladdr1(original, &info, &definition, RTLD_DL_SYMENT) == 0 ||
      definition == nullptr) {
    return false;
  }
  // The loader adds the library's base to this value, for each slot that it fills from now on.
  const uintptr_t value =
      reinterpret_cast<uintptr_t>(replacement) - reinterpret_cast<uintptr_t>(info.dli_fbase);
  return overwrite_slot(reinterpret_cast<void**>(&static_cast<Elf64_Sym*>(definition)->st_value),
                        reinterpret_cast<void*>(value));
}

}  // namespace

int redirect_import(std::string_view library, std::string_view symbol, void* replacement) {
  Request request{library, symbol, replacement};
  dl_iterate_phdr(visit, &request);
  return request.slots;
}

std::vector<Import> imports_of(NameFilter takes_library, NameFilter takes_symbol) {
  Listing listing{takes_library, takes_symbol, {}};
  dl_iterate_phdr(list_imports, &listing);
  return listing.found;
}

void* definition_for(const char* library, const char* symbol) {
  if (void* const global = dlsym(RTLD_DEFAULT, symbol)) return global;
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle == nullptr ? nullptr : dlsym(handle, symbol);
}

bool overwrite_slot(void** slot, void* value) {
  Store store{reinterpret_cast<uintptr_t>(slot), value};
  return dl_iterate_phdr(store_if_inside, &store) != 0;
}

bool interpose(const char* library, const char* symbol, void*& original, void* replacement) {
  if (!change_definition(library, symbol, original, replacement)) return false;
  Request request{{}, symbol, replacement, /*is_for_all=*/true};
  dl_iterate_phdr(visit, &request);
  return request.slots > 0;
}

bool interpose_for_foreign_code(const char* library, const char* symbol, void*& original,
                                void* replacement) {
  if (!change_definition(library, symbol, original, replacement)) return false;
  Request request{{}, symbol, replacement, /*is_for_all=*/true, /*skips_pytorch=*/true};
  dl_iterate_phdr(visit, &request);
  return true;
}

std::optional<LoadedLibrary> library_at(const void* address) {
  Search search{reinterpret_cast<uintptr_t>(address), std::nullopt};
  dl_iterate_phdr(note_if_inside, &search);
  return search.found;
}

bool is_pytorchs(std::string_view library_path) {
  const std::string_view name = library_path.substr(library_path.rfind('/') + 1);
  return name.starts_with("libtorch_c") || name.starts_with("libc10") || name == kPythonBindings;
}

// By address, since a program may hold its own copy of the table, which no relocation describes.
bool redirect_virtual(const char* table, const void* original, void* replacement) {
  void* const start = dlsym(RTLD_DEFAULT, table);
  Dl_info info{};
  void* symbol = nullptr;
  if (start == nullptr || dladdr1(start, &info, &symbol, RTLD_DL_SYMENT) == 0 ||
      symbol == nullptr) {
    return false;
  }
  const size_t entries = static_cast<const Elf64_Sym*>(symbol)->st_size / sizeof(void*);
  for (void*& entry : std::span(static_cast<void**>(start), entries)) {
    if (entry == original) return overwrite_slot(&entry, replacement);
  }
  return false;
}

bool has_library(const char* name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

}  // namespace dropcast::internals
// NOLINTEND(performance-no-int-to-ptr)
