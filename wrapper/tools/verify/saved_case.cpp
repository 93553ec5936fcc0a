#include "verify/saved_case.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>

#include "check/value_text.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"

namespace verifier {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

// The folder's name is new even if another process is saving a case of the same kernel.
fs::path new_folder(const fs::path& parent, const std::string& name) {
  for (size_t n = 1;; ++n) {
    fs::path folder = parent / (n == 1 ? name : name + "-" + std::to_string(n));
    if (mkdir(folder.c_str(), 0777) == 0) return folder;
    if (errno != EEXIST) throw_errno();
  }
}

void write_file(const fs::path& path, const cli::FileContents& contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents.header;
  for (const cli::Piece& piece : contents.data) file << std::string_view(piece.data, piece.size);
  file.close();
  if (!file) throw_errno();
}

// NumPy's format lacks bfloat16 and the 8-bit floats. Returns the name of the file.
std::string save_tensor(const pd::Tensor& tensor, const std::string& name, const fs::path& folder) {
  const pd::Tensor dense = tensor.contiguous();
  const cli::NamedTensor named{name, dense.dtype(), dense.shape().to_vector(), bytes_of(dense)};
  const bool is_npy = cli::npy_holds(named.dtype);
  std::string file = name + (is_npy ? ".npy" : ".safetensors");
  write_file(folder / file, is_npy ? cli::npy_contents(named, nullptr)
                                   : cli::safetensors_contents({named}, nullptr));
  return file;
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    char escape[8];
    std::snprintf(escape, sizeof escape, "\\u%04x", c);
    const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '\x7f';
    quoted += c == '"' || c == '\\' ? std::string{'\\', c} : is_plain ? std::string{c} : escape;
  }
  return quoted + '"';
}

// A number, a bool or a list of those reads the same in TOML, unless it is an integer past int64.
std::string toml_value(const PD_ArgInfo& attr, const std::string& text) {
  switch (attr.kind) {
    case PD_ARG_TYPE_STRING:
    case PD_ARG_TYPE_LIST_STRING:
    case PD_ARG_TYPE_LIST_SCALAR:
    case PD_ARG_TYPE_DATA_TYPE:
    case PD_ARG_TYPE_DATA_LAYOUT:
    case PD_ARG_TYPE_PLACE:
      return toml_string(text);
    default:
      const bool is_natural = text.find_first_not_of("0123456789") == std::string::npos;
      return is_natural && std::stoull(text) > INT64_MAX ? toml_string(text) : text;
  }
}

// Saves the tensors of one input, and returns its line of the case.
std::string save_input(const Launch& launch, size_t arg, const fs::path& folder) {
  const PD_ArgInfo& input = *launch.op.args[arg];
  std::vector<std::string> tables;
  for (const auto& [position, tensor] : launch.inputs) {
    if (position != arg) continue;
    const std::string name =
        input.name + (op_info::is_list(input) ? "-" + std::to_string(tables.size()) : "");
    const std::string strides =
        tensor.is_contiguous() ? ""
                               : ", strides = " + check::dims_text(tensor.strides().to_vector());
    tables.push_back("{ file = " + toml_string(save_tensor(tensor, name, folder)) + strides + " }");
  }
  if (tables.empty()) return "";
  return std::string("inputs.") + input.name + " = " +
         (op_info::is_list(input) ? "[" + common::join(tables) + "]" : tables[0]) + "\n";
}

}  // namespace

void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw std::system_error(error);
  if (access(folder.c_str(), W_OK | X_OK) != 0) throw_errno();
}

fs::path save_case(const Launch& launch, const fs::path& folder) {
  const std::string dtype = PD_DataTypeGetName(launch.dtype);
  prepare_folder(folder);
  const fs::path own = new_folder(folder, launch.op.name + ("-" + dtype));
  try {
    std::string text = "[[case]]\nname = \"saved by PDPLUG_VERIFY\"\nop = " +
                       toml_string(launch.op.qualified_name) + "\ndtype = " + toml_string(dtype) +
                       "\n";
    for (size_t i = 0; i < launch.attrs.size(); ++i) {
      const PD_ArgInfo& attr = *launch.op.args[launch.op.input_count + i];
      text += std::string("attributes.") + attr.name + " = " +
              toml_value(attr, launch.attrs[i].text) + "\n";
    }
    for (size_t arg = 0; arg < launch.op.input_count; ++arg) text += save_input(launch, arg, own);
    for (const auto& [name, strides] : launch.output_strides)
      text += "outputs." + name + " = { strides = " + check::dims_text(strides) + " }\n";
    write_file(own / "case.toml", {text, {}});
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(own, ignored);
    throw;
  }
  return own / "case.toml";
}

}  // namespace verifier
