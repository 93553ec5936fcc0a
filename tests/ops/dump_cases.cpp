// Lets the Python tests see the kit's cases and references. kit_cases.py reads what it writes.
//   dump_cases                                 the names of the ops that have a reference
//   dump_cases cases OP SEED [PLUGIN]          a line of JSON for each case, then its arrays' bytes
//   dump_cases judge OP DTYPE [NAME VALUE]...  judge_random's verdict on the doubles on stdin
#include <cstdio>
#include <cstdlib>

#include "cases.hpp"
#include "ops/catalog.hpp"

namespace {

using namespace check;

std::string quoted(const std::string& text) {
  std::string json = "\"";
  for (const char letter : text) json += letter == '"' ? "\\\"" : std::string(1, letter);
  return json + "\"";
}

std::string list_of(const std::vector<std::string>& items) {
  std::string json = "[";
  for (const std::string& item : items) json += (json.size() > 1 ? "," : "") + item;
  return json + "]";
}

std::string describe(const Array& array, std::string& bytes) {
  if (array.dtype == PD_DTYPE_UNDEFINED) return "null";
  const size_t size = PD_DataTypeGetSize(array.dtype);
  bytes.resize(bytes.size() + array.values.size() * size);
  char* next = bytes.data() + bytes.size() - array.values.size() * size;
  for (size_t i = 0; i < array.values.size(); ++i)
    encode(array.values[i], array.dtype, next + i * size);
  std::vector<std::string> dims;
  dims.reserve(array.shape.size());
  for (const int64_t dim : array.shape) dims.push_back(std::to_string(dim));
  return list_of({quoted(PD_DataTypeGetName(array.dtype)), list_of(dims),
                  std::to_string(array.values.size())});
}

void dump(const char* kind, PD_DataType dtype, const Case& c,
          const std::vector<Expected>& results) {
  std::string bytes;
  std::vector<std::string> inputs, attrs, outputs;
  for (const Argument& argument : c.inputs) {
    std::vector<std::string> arrays(argument.size());
    for (size_t i = 0; i < arrays.size(); ++i) arrays[i] = describe(argument[i], bytes);
    inputs.push_back(list_of(arrays));
  }
  attrs.reserve(c.attrs.size());
  for (const Attribute& attr : c.attrs)
    attrs.push_back(list_of({quoted(attr.name), quoted(attr.text)}));
  for (const Expected& result : results) {
    const std::string array = describe(result.array, bytes);
    outputs.push_back(list_of({array, std::to_string(result.tolerance.size())}));
    const std::vector<double> tolerance(result.tolerance.begin(), result.tolerance.end());
    bytes.append(reinterpret_cast<const char*>(tolerance.data()),
                 tolerance.size() * sizeof(double));
  }
  std::puts(list_of({quoted(kind), quoted(PD_DataTypeGetName(dtype)), quoted(c.label),
                     list_of(inputs), list_of(attrs), list_of(outputs)})
                .c_str());
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

void dump_op(const PD_OpInfo& op, uint64_t seed) {
  std::vector<std::string> arguments;
  for (size_t i = 0; i < op.input_count + op.attr_count; ++i) {
    const PD_ArgInfo& arg = *op.args[i];
    arguments.push_back(
        list_of({quoted(arg.name), arg.kind == PD_ARG_TYPE_FLOAT32 ? "true" : "false",
                 arg.default_value ? quoted(arg.default_value) : "null"}));
  }
  std::puts(list_of(arguments).c_str());
#define ITEM(dtype, name, size) dtype,
  for (const PD_DataType dtype : {PD_FOR_EACH_DTYPE(ITEM)}) {
    for (const Case& c : cases_for(op, dtype, seed))
      dump("case", dtype, c, reference(op, dtype, c).value_or(std::vector<Expected>{}));
    for (const Case& c : value_faults_for(op, dtype)) dump("fault", dtype, c, {});
    if (const auto timed = timed_case_for(op, dtype))
      dump("timed", dtype, {timed->label, timed->inputs, timed->attrs}, {});
  }
}

void judge(const PD_OpInfo& op, PD_DataType dtype, char** attrs) {
  Case c;
  for (; attrs[0] && attrs[1]; attrs += 2) c.attrs.push_back({attrs[0], attrs[1]});
  Array result{dtype, {}, {}};
  for (double value = 0; std::fread(&value, sizeof value, 1, stdin) == 1;)
    result.values.push_back({value});
  result.shape = {static_cast<int64_t>(result.values.size())};
  std::fputs(judge_random(op, c, result).c_str(), stdout);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    for (size_t i = 0; const PD_OpInfo* op = PD_GetOpAt(i); ++i) {
      if (ops::find_reference(*op)) std::puts(op->name);
    }
    return 0;
  }
  const bool judges = argv[1] == std::string("judge");
  if (!judges && argc > 4 && !PD_LoadPlugin(argv[4], nullptr)) return 1;
  const PD_OpInfo* op = PD_GetOp(argv[2], nullptr);
  if (!op) return 1;
  if (judges) {
    judge(*op, PD_DataTypeFromName(argv[3], nullptr), argv + 4);
  } else {
    dump_op(*op, std::strtoull(argv[3], nullptr, 10));
  }
}
