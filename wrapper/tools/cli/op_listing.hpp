// Describing the ops of the loaded plugins, as text and as JSON.
#pragma once

#include "common/json.hpp"
#include "common/loaded_plugins.hpp"

namespace cli {

common::Json ops_json(const common::OpSummaries& ops);
std::string ops_text(const common::OpSummaries& ops);

}  // namespace cli
