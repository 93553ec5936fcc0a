// Writing a file or a folder wholly or not at all.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "files/stored_tensor.hpp"

namespace cli {

// Fails if `path` is something other than a file, or if it or its folder cannot be written.
void check_replaceable(const std::string& path);

// Makes `path` hold `pieces`, one after another. On failure, or on a signal that asks the process
// to end, `path` stays as it was and no other file is left. `last_check` may throw to that effect.
//
// A file that is there keeps its links, owner, permissions and extended attributes. Where a new
// file cannot take those over, the finished contents are copied into the old one. If that copy
// fails, the error names a file that has them.
void write_atomically(const std::string& path, const std::vector<Piece>& pieces,
                      const std::function<void()>& last_check = {});

// Each file's path inside a folder, and its bytes.
using FolderContents = std::map<std::string, std::string>;

// Writes a folder wholly or not at all. Fails if anything is at `path` already.
void write_new_folder(const std::string& path, const FolderContents& files);

}  // namespace cli
