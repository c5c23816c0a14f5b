#include "device/opencl/host/libraries.h"

#include <dlfcn.h>

#include <set>

#include "device/opencl/api.h"

namespace lt::opencl {
namespace {

using Libraries = std::set<const link_map*>;

const link_map* library_named(const char* name) {
  void* handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  link_map* library = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library));
  dlclose(handle);
  return library;
}

void add_with_dependencies(const link_map* library, Libraries& all) {
  if (library == nullptr || !all.insert(library).second) return;
  const char* names = nullptr;
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_STRTAB) continue;
    // On some processors the loader leaves this address relative to the library's.
    std::uintptr_t address = entry->d_un.d_ptr;
    if (address < library->l_addr) address += library->l_addr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF has addresses as integers.
    names = reinterpret_cast<const char*>(address);
  }
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED)
      add_with_dependencies(library_named(names + entry->d_un.d_val), all);
  }
}

}  // namespace

std::vector<std::uintptr_t> loaded_libraries() {
  std::vector<std::uintptr_t> addresses;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* to) {
        static_cast<std::vector<std::uintptr_t>*>(to)->push_back(library->dlpi_addr);
        return 0;
      },
      &addresses);
  return addresses;
}

const link_map* library_of(const void* address) {
  Dl_info symbol{};
  void* library = nullptr;
  if (dladdr1(address, &symbol, &library, RTLD_DL_LINKMAP) == 0) return nullptr;
  return static_cast<const link_map*>(library);
}

bool is_part_of_opencl(const link_map& library) {
  std::vector<cl_platform_id> platforms;
  query_list(platforms, clGetPlatformIDs);
  Libraries theirs;
  for (cl_platform_id platform : platforms) {
    // Every installable implementation has this function, which the OpenCL loader finds it by.
    const void* entry =
        clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetPlatformIDsKHR");
    add_with_dependencies(library_of(entry), theirs);
  }
  Libraries ours;
  add_with_dependencies(library_of(reinterpret_cast<const void*>(&library_of)), ours);
  return theirs.contains(&library) && !ours.contains(&library);
}

}  // namespace lt::opencl
