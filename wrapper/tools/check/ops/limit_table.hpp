// The calls from which the limit cases of the built-in ops are made.
#pragma once

#include "limit_cases.hpp"

namespace check::ops {

// A call lists the inputs in order, and then the attributes as NAME=VALUE. N is the case's size.
// An input is "-" if it is left out, and otherwise a shape of random values. The name of a dtype,
// or "wide", may come before the shape, and one of these after it:
//   <K  indices below K              #  the indices of the last dim, backward
//   =K  all K                        /  rising along the last dim
//   +   from 1/8 to 7/8, or 0 and 1  !  as +, but it ends with its least and greatest value
//   ~   long masked runs along the last dim, which are -inf or false
//   |   the same along the first dim
// "key" in an attribute is the kernel's dtype, and "other" is another dtype of much the same size.
//
// The gradient of an op gets the op's calls too.
struct LimitRow {
  enum Flag { kFloatsOnly = 1, kLarge = 2, kFavoured = 4 };

  const char* ops;  // their names, with spaces between
  const char* what;
  const char* call;
  unsigned flags = 0;  // kLarge matters only in a table of kind kFixed
};

struct LimitTable {
  LimitCase::Kind kind;
  std::vector<LimitRow> rows;
};

const std::vector<LimitTable>& limit_tables();

// The elementwise ops need no rows. Returns whether this one is favoured.
bool is_favoured_elementwise(std::string_view op);

}  // namespace check::ops
