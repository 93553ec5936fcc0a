// Choosing the limit cases of an op: from the table, from an elementwise op's ordinary cases, or by
// asking the inference of a plugin's own op.
#include "limit_cases.hpp"

#include <algorithm>

#include "ops/catalog.hpp"
#include "ops/limit_call.hpp"
#include "ops/limit_table.hpp"

namespace check {
namespace ops {
namespace {

using LimitCases = std::vector<LimitCase>;

bool lists_op(const LimitRow& row, const std::string& op) {
  return (" " + std::string(row.ops) + " ").find(" " + op + " ") != std::string::npos;
}

// Returns the op that this one is the gradient of, or null. The attribute `size` of resize_grad is
// not that of resize, so it has rows of its own.
const PD_OpInfo* forward_of(const PD_OpInfo& op) {
  const std::string name = op.name;
  const size_t last = std::min(name.rfind('_'), name.size());
  const std::string suffix = name.substr(last);
  if ((suffix != "_grad" && suffix != "_backward") || name == "resize_grad") return nullptr;
  return PD_GetOp(("pdplug::" + name.substr(0, last)).c_str(), nullptr);
}

// Returns the part of a call that follows its inputs, none of which may have the mark '='.
std::string attributes_in(const std::string& call) {
  return call.substr(call.rfind(' ', call.find('=')) + 1);
}

void add_table_cases(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed, LimitCases& cases) {
  const PD_OpInfo* forward = forward_of(op);
  for (const auto& [kind, rows] : limit_tables()) {
    for (const LimitRow& row : rows) {
      const bool is_own = lists_op(row, op.name);
      if (!is_own && !(forward && kind != LimitCase::kLookup && lists_op(row, forward->name)))
        continue;
      if ((row.flags & LimitRow::kFloatsOnly) && (!is_inexact(dtype) || is_complex(dtype)))
        continue;
      const auto make = [&op, &row, forward, is_own, dtype, seed](int64_t size) {
        if (is_own) return case_from_call(op, dtype, seed, row.call, size);
        return gradient_case(op, *forward, dtype, seed,
                             case_from_call(*forward, dtype, seed, row.call, size));
      };
      cases.push_back({kind, *row.what ? row.what : attributes_in(row.call), make,
                       kind != LimitCase::kFixed || (row.flags & LimitRow::kLarge),
                       is_own && (row.flags & LimitRow::kFavoured)});
    }
  }
}

// A kernel's arguments hold only a few kilobytes, which is too little for so many tensors.
void add_long_list(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed, LimitCases& cases) {
  cases.push_back({LimitCase::kFixed, "a list of 600 tensors", [&op, dtype, seed](int64_t) {
                     std::string call;
                     for (int i = 0; i < 600; ++i) call += i % 2 ? "[1] " : "[2] ";
                     return case_from_call(op, dtype, seed, call, 0);
                   }});
}

// Returns an ordinary case whose first input has at least a period of values, and whose
// other inputs have the same shape or one element. Such a case can be given any shape.
const Case* reshapable_case(const std::vector<Case>& ordinary) {
  const auto is_reshapable = [](const Case& c) {
    if (c.range != Range::kEveryday || c.inputs.empty() || c.inputs[0].size() != 1) return false;
    const Shape& shape = c.inputs[0][0].shape;
    for (const Argument& argument : c.inputs) {
      for (const Array& array : argument) {
        if (array.shape != shape && array.values.size() != 1) return false;
      }
    }
    return count(shape) >= kPeriod;
  };
  const auto found = std::find_if(ordinary.rbegin(), ordinary.rend(), is_reshapable);
  return found == ordinary.rend() ? nullptr : &*found;
}

Case reshaped(const Case& c, const Shape& shape) {
  Case made = c;
  for (Argument& argument : made.inputs) {
    for (Array& array : argument) {
      if (array.values.size() > 1) array = repeated(array, shape);
    }
  }
  return made;
}

void add_elementwise_cases(const PD_OpInfo& op, const std::vector<Case>& ordinary,
                           LimitCases& cases) {
  const Case* model = reshapable_case(ordinary);
  if (!model || !is_accepted(op, reshaped(*model, {kPeriod, 2}))) return;
  const auto broadcast = [model](int64_t size) {
    Case c = reshaped(*model, {size, 2});
    if (!c.inputs.back().empty()) c.inputs.back()[0] = repeated(c.inputs.back()[0], {2});
    return c;
  };
  // A kernel for equal shapes may see one long row, so a broadcast is used where the op has one.
  if (op.tier != 0 && op.input_count > 1 && is_accepted(op, broadcast(kPeriod))) {
    cases.push_back({LimitCase::kRows, "rows", broadcast});
  } else {
    cases.push_back(
        {LimitCase::kRows, "rows", [model](int64_t size) { return reshaped(*model, {size, 2}); }});
  }
  cases.push_back({LimitCase::kVast, "rows",
                   [model](int64_t size) { return reshaped(*model, {size, 8}); }, true,
                   op.tier == 0 || is_favoured_elementwise(op.name)});
}

// Nothing says which dims of a plugin's own op are independent, so the first and the last are each
// made long. The others are as short as its inference allows.
void add_own_limit_cases(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed,
                         const std::vector<Case>& ordinary, LimitCases& cases) {
  for (const int64_t axis : {0, -1}) {
    std::vector<Shape> shapes{{2, 2}, {1, 1, 2}, {1, 1, 1, 2}, {2}};
    for (const Case& c : ordinary) {
      if (c.inputs.empty() || c.inputs[0].empty()) continue;
      const Shape& shape = c.inputs[0][0].shape;
      if (!shape.empty() && count(shape) > 0 && count(with_dim(shape, axis, 1)) <= 16)
        shapes.push_back(shape);
    }
    for (const Shape& shape : shapes) {
      const auto make = [&op, dtype, seed, shape, axis](int64_t size) {
        CaseList list(op, dtype, seed);
        return add_own_op_case(op, list, "", with_dim(shape, axis, size)) ? list.last() : Case();
      };
      if (make(kPeriod).inputs.empty()) continue;
      cases.push_back({LimitCase::kLong, axis == 0 ? "rows" : "elements in a row", make});
      break;
    }
  }
}

}  // namespace
}  // namespace ops

std::vector<LimitCase> limit_cases_for(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed,
                                       const std::vector<Case>& ordinary) {
  std::vector<LimitCase> cases;
  if (ordinary.empty()) return cases;
  if (op.tier != 0) ops::add_table_cases(op, dtype, seed, cases);
  if (op.tier != 0 && std::string_view(op.name) == "concat")
    ops::add_long_list(op, dtype, seed, cases);
  if (op.flags & PD_OP_ELEMENTWISE) {
    ops::add_elementwise_cases(op, ordinary, cases);
  } else if (op.tier == 0 && op.input_count > 0) {
    ops::add_own_limit_cases(op, dtype, seed, ordinary, cases);
  }
  for (size_t i = 0, count = cases.size(); i < count; ++i) {
    // The elementwise ops are many, and share their code for strides.
    if (cases[i].kind != LimitCase::kVast ||
        ((op.flags & PD_OP_ELEMENTWISE) && !cases[i].is_favoured))
      continue;
    LimitCase spread = cases[i];
    spread.kind = LimitCase::kSpread;
    spread.is_favoured = true;
    cases.push_back(std::move(spread));
  }
  // A large case of one size comes after those that grow. If its size is what a kernel cannot
  // handle, they name that limit first.
  const auto turn = [](const LimitCase& c) {
    return c.kind == LimitCase::kFixed && c.is_large ? 2 * LimitCase::kRows + 1 : 2 * c.kind;
  };
  std::stable_sort(cases.begin(), cases.end(),
                   [&](const LimitCase& a, const LimitCase& b) { return turn(a) < turn(b); });
  return cases;
}

}  // namespace check
