/* A plugin's entry point.
 *
 * A plugin links to no host. PD_PLUGIN defines every PD_ function inside the plugin, hidden, as a
 * jump through a table that the host fills at load. So they can be called from any of the plugin's
 * files once its init function has begun, but not from a static constructor.
 */
#ifndef PDPLUG_PLUGIN_H
#define PDPLUG_PLUGIN_H

#include <pdplug/api.h>
#include <pdplug/functions.h>

PD_DETAIL_BEGIN_C

typedef void (*PD_AnyFunction)(void);

/* The host's function of that name, or NULL. */
typedef PD_AnyFunction (*PD_FunctionLookup)(const char* name);

/* Static data of the plugin. A host reads the first three fields before it trusts the rest. */
typedef struct PD_PluginDescriptor {
  size_t size;
  uint32_t abi_major;
  uint32_t abi_minor;
  const char* name; /* NULL stands for the name of the file */
  const char* version;

  /* Fills the table. False if a function is missing, or if another host has filled it already. */
  bool (*bind)(PD_FunctionLookup lookup);

  /* Describes the device, if there is one, and registers kernels and ops. Runs on the loading
   * thread. */
  void (*init)(CustomRuntimeParams* params);
} PD_PluginDescriptor;

#define PD_DETAIL_EXPORT __attribute__((visibility("default")))
#define PD_DETAIL_HIDDEN __attribute__((visibility("hidden")))

/* The symbol that pdplug looks for in a plugin. PD_PLUGIN defines it. */
PD_DETAIL_EXPORT const PD_PluginDescriptor* pdplug_plugin_descriptor(void);

/* The symbol that Paddle looks for. <pdplug/paddle_entry.hpp> defines it. pdplug calls it only in a
 * plugin that has no descriptor, such as one that was built against Paddle. */
PD_DETAIL_EXPORT void InitPlugin(CustomRuntimeParams* params);

/* The Paddle-named headers write PD_PLUGIN in every file, and the linker keeps one. */
#ifdef PD_DETAIL_PADDLE_NAMES
#define PD_DETAIL_OWN PD_DETAIL_HIDDEN inline
#define PD_DETAIL_ONCE __attribute__((used)) inline
#else
#define PD_DETAIL_OWN static
#define PD_DETAIL_ONCE
#endif

#define PD_DETAIL_SLOT(result, name, parameters, arguments) result(*name) parameters;
#define PD_DETAIL_JUMP(result, name, parameters, arguments) \
  PD_DETAIL_HIDDEN PD_DETAIL_ONCE result name parameters { return pd_detail_table.name arguments; }
#define PD_DETAIL_JUMP_VOID(result, name, parameters, arguments) \
  PD_DETAIL_HIDDEN PD_DETAIL_ONCE void name parameters { pd_detail_table.name arguments; }
#define PD_DETAIL_BIND(result, name, parameters, arguments)   \
  pd_detail_table.name = (result(*) parameters)lookup(#name); \
  complete = complete && pd_detail_table.name;

/* Write this once in a plugin, at file scope, with a closing semicolon. `name` and `version` are
 * string literals; `init` is a `void (CustomRuntimeParams*)`. */
#define PD_PLUGIN(name, version, init)                                                         \
  PD_DETAIL_OWN struct pd_detail_functions {                                                   \
    PD_DETAIL_FOR_EACH_FUNCTION(PD_DETAIL_SLOT, PD_DETAIL_SLOT)                                \
  } pd_detail_table;                                                                           \
  PD_DETAIL_FOR_EACH_FUNCTION(PD_DETAIL_JUMP, PD_DETAIL_JUMP_VOID)                             \
  PD_DETAIL_OWN bool pd_detail_bind(PD_FunctionLookup lookup) {                                \
    static PD_FunctionLookup host;                                                             \
    bool complete = true;                                                                      \
    if (host) return host == lookup;                                                           \
    PD_DETAIL_FOR_EACH_FUNCTION(PD_DETAIL_BIND, PD_DETAIL_BIND)                                \
    if (complete) host = lookup;                                                               \
    return complete;                                                                           \
  }                                                                                            \
  PD_DETAIL_OWN const PD_PluginDescriptor pd_detail_descriptor = {sizeof(PD_PluginDescriptor), \
                                                                  PD_ABI_MAJOR,                \
                                                                  PD_ABI_MINOR,                \
                                                                  name,                        \
                                                                  version,                     \
                                                                  pd_detail_bind,              \
                                                                  init};                       \
  PD_DETAIL_ONCE const PD_PluginDescriptor* pdplug_plugin_descriptor(void) {                   \
    return &pd_detail_descriptor;                                                              \
  }                                                                                            \
  struct pd_detail_needs_semicolon

PD_DETAIL_END_C
#endif
