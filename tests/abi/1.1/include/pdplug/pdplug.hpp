// The whole C++ wrapper, for plugins and for hosts. It is header-only, and needs only the C headers
// and the standard library. A file may include just the headers that it uses.
//
// Owners (Tensor, Stream, Event, BoundOp) are move-only. Everything else borrows, and says from
// what. Threads follow the C API's rules, in base.h. Names in pd::detail may change.
#ifndef PDPLUG_PDPLUG_HPP
#define PDPLUG_PDPLUG_HPP

#include <pdplug/call.hpp>
#include <pdplug/communicator.hpp>
#include <pdplug/plugin.hpp>
#include <pdplug/program.hpp>
#include <pdplug/stream.hpp>

#endif
