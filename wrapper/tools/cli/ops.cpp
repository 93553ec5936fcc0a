// pdplug ops
#include "commands.hpp"
#include "console.hpp"
#include "loading.hpp"
#include "op_listing.hpp"

namespace cli {

void list_ops(const ListOptions& options) {
  load_named_plugins(options.plugins);
  load_findable_plugins();
  const common::OpSummaries ops = common::summarise_ops(common::loaded_plugins());
  print(options.json ? common::Json::object({{"ops", ops_json(ops)}}).text() + "\n"
                     : ops_text(ops));
}

}  // namespace cli
