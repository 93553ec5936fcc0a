// Writing a file or a folder wholly or not at all.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

// Fails if `path` is something other than a file, or if its folder cannot be written.
void check_replaceable(const std::string& path);

// Makes `path` hold `pieces`, one after another. On failure, or on a signal that asks the process
// to end, `path` stays as it was and no other file is left.
void write_atomically(const std::string& path, const std::vector<std::string_view>& pieces);

// Each file's path inside a folder, and its bytes.
using FolderContents = std::map<std::string, std::string>;

// Likewise for a folder. Fails if anything is at `path` already.
void write_new_folder(const std::string& path, const FolderContents& files);

}  // namespace cli
