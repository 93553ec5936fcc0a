#include "loader/shared_object.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "core/error.hpp"
#include "loader/paddle_binary.hpp"

namespace pdplug {
namespace {

constexpr int kOpenFlags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;

void* open_or_fail(const std::string& path) {
  if (void* handle = dlopen(path.c_str(), kOpenFlags)) return handle;
  const char* message = dlerror();
  std::string_view reason = message ? message : "dlopen failed";
  if (const std::string prefix = path + ": "; starts_with(reason, prefix))
    reason.remove_prefix(prefix.size());
  fail(PD_ERROR_PLUGIN, reason);
}

// A copy in memory is in no folder, so what the file finds through $ORIGIN is loaded ahead of it.
void open_neighbours(const ElfFile& file, const std::string& origin) {
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : file.dynamic.rows) {
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) continue;
    for (const std::string_view folder : split_folders(file.name_at(entry.d_un.d_val))) {
      for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
        if (starts_with(folder, token))
          folders.emplace_back(concat(origin, folder.substr(token.size())));
      }
    }
  }
  for (const auto& entry : file.dynamic.rows) {
    if (entry.d_tag != DT_NEEDED) continue;
    const char* library = file.name_at(entry.d_un.d_val);
    for (const auto& folder : folders) {
      if (dlopen(library, RTLD_LAZY | RTLD_NOLOAD)) break;
      if (access((folder / library).c_str(), F_OK) == 0) open_or_fail(folder / library);
    }
  }
}

// The descriptor stays open, because the dynamic linker identifies the copy by its /proc path.
void* open_copy(ElfFile& file, const std::string& path) {
  // A unique symbol, such as an inline function's static, would be shared with the other image.
  for (auto& symbol : file.symbols.rows) {
    if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE)
      symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
  }
  open_neighbours(file, std::filesystem::path(path).parent_path());
  const int copy = file.copy_to_memory();
  try {
    return open_or_fail(concat("/proc/", getpid(), "/fd/", copy));
  } catch (...) {
    close(copy);
    throw;
  }
}

}  // namespace

void* open_shared_object(const std::string& path) {
  ElfFile file(path);
  if (!is_linked_to_paddle(file)) return open_or_fail(path);
  relink_to_pdplug(file);
  try {
    return open_copy(file, path);
  } catch (const Error&) {
    rethrow_in("it was built against Paddle, and without Paddle's libraries");
  }
}

void* open_second_image(const std::string& path) try {
  ElfFile file(path);
  return open_copy(file, path);
} catch (const Error&) {
  rethrow_in("another host in this process, such as Paddle, is using this file, and a copy failed");
}

}  // namespace pdplug
