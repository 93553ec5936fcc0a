// pdplug's ops as PyTorch's. Only the files that deal with those need this header.
#pragma once

#include "mapping.hpp"

namespace bridge {

// ops.cpp

// Defines torch.ops.pdplug.NAME for each op that has been loaded since the last call. Describes
// those that are a plugin's own, as `register` in _own_ops.py takes them.
std::vector<std::vector<std::string>> define_new_ops();
std::string overload_of(const PD_OpInfo& op);  // NAME.PLUGIN, in the characters that PyTorch allows
std::vector<const PD_OpInfo*> own_ops_of(const PD_PluginInfo& plugin);
bool writes_an_input(const PD_OpInfo& op);
const PD_ArgInfo* find_argument(const PD_OpInfo& op, std::string_view name);  // not an output

// op_kernel.cpp

// `name` is the op's bare or qualified one. An attribute given as None takes the default that it
// has in `defaults`: the op itself, or the op whose gradient it is.
torch::CppFunction op_kernel(const PD_OpInfo& op, const char* name, const PD_OpInfo& defaults);

// serving.cpp

// Sends ATen's ops to the plugins' ops that serve them, for the plugins loaded since the last call.
void serve_aten_ops();

// mapping.cpp

// Has `server` tried before the mapping of an ATen op. It returns false to pass a call on. This
// returns false if the op is one that no mapping can have, such as a view.
bool add_server(const c10::OperatorHandle& op, std::function<bool(Call&)> server);
// The mapped ops that have not run on a device yet. The tests look for gaps with it.
std::vector<std::string> unused_mappings();

}  // namespace bridge
