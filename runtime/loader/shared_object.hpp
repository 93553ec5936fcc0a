// Opening a shared object without letting a bad file kill the process.
#pragma once

#include <string>

namespace pdplug {

// Each resolves every symbol now, keeps the code mapped for good, and returns dlopen's handle.
void* open_shared_object(const std::string& path);

// Loads the file anew, with statics of its own, even if the process has it already.
void* open_second_image(const std::string& path);

}  // namespace pdplug
