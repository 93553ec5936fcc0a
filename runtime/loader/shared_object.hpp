// Opening a shared object without letting a bad file kill the process.
#pragma once

#include <string>

namespace pdplug {

// Resolves every symbol now, and keeps the code mapped for good. Returns dlopen's handle.
void* open_shared_object(const std::string& path);

}  // namespace pdplug
