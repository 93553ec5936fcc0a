// What each collective must give on two ranks. Every result is exact, in any order of summation.
#include "check/ops/exact_cast.hpp"
#include "check/rank.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// What a rank sends: two parts of `size` bytes, each unlike any other.
std::string part_of(int rank, int part, size_t size) {
  return byte_pattern(size, 10 + 2 * rank + part);
}
std::string both_parts(int rank, size_t size) {
  return part_of(rank, 0, size) + part_of(rank, 1, size);
}

void check_collectives_of_size(Rank& rank, size_t size) {
  const PD_DeviceExtension& plugin = rank.extension();
  const int own = rank.index();
  const int other = rank.other();
  const std::string of_size = "of " + common::counted(size, "byte");
  const auto run = [&](Exchange exchange) {
    exchange.offset = size % 2;
    rank.run(exchange);
  };
  run({"all_gather", of_size, part_of(own, 0, size), part_of(0, 0, size) + part_of(1, 0, size),
       [&](char* dst, char* src) { return rank.queue(plugin.all_gather, dst, src, size); }});
  for (const int root : {0, 1}) {
    Exchange broadcast{"broadcast", of_size + " from rank " + std::to_string(root),
                       part_of(own, 0, size), part_of(root, 0, size), [&](char* data, char*) {
                         return rank.queue(plugin.broadcast, data, size, root);
                       }};
    broadcast.is_in_place = true;
    run(broadcast);
  }
  if (plugin.all_to_all) {
    run({"all_to_all", of_size, both_parts(own, size),
         part_of(0, own, size) + part_of(1, own, size),
         [&](char* dst, char* src) { return rank.queue(plugin.all_to_all, dst, src, size); }});
  }

  const auto messages = [&](const std::vector<PD_Message>& sends,
                            const std::vector<PD_Message>& receives) {
    return rank.queue(plugin.send_and_receive, sends.data(), sends.size(), receives.data(),
                      receives.size());
  };
  run({"send_and_receive", of_size + " from rank 1 to rank 0", part_of(own, 0, size),
       own == 0 ? part_of(1, 0, size) : "", [&](char* dst, char* src) {
         return own == 0 ? messages({}, {{dst, size, 1}}) : messages({{src, size, 0}}, {});
       }});
  run({"send_and_receive", of_size + ", twice in each direction", both_parts(own, size),
       both_parts(other, size), [&](char* dst, char* src) {
         return messages({{src, size, other}, {src + size, size, other}},
                         {{dst, size, other}, {dst + size, size, other}});
       }});
  run({"send_and_receive", of_size + " to each rank, itself included", both_parts(own, size),
       part_of(0, own, size) + part_of(1, own, size), [&](char* dst, char* src) {
         return messages({{src, size, 0}, {src + size, size, 1}},
                         {{dst, size, 0}, {dst + size, size, 1}});
       }});
}

// Whole numbers that use nearly all the digits of a dtype, and whose reduction it can still hold.
class ReductionValues {
 public:
  ReductionValues(const exact::DType& type, PD_ReduceOp op) : type_(type), op_(op) {
    const bool is_signed = type.kind == exact::Kind::signed_integer;
    unsigned digits = type.is_integer() ? 8 * type.size - is_signed : type.mantissa_bits + 1;
    if (op == PD_REDUCE_PRODUCT) digits /= 2;
    if (op == PD_REDUCE_SUM || op == PD_REDUCE_MEAN) digits -= 1;
    digits_ = std::max(digits, 1U);
    has_signs_ = is_signed || type.kind == exact::Kind::real;
  }

  std::string of_rank(int rank, size_t count) const {
    return encoded(0, count, [&](size_t i) { return value(rank, i); });
  }

  std::string reduced(size_t first, size_t count) const {
    return encoded(first, count, [&](size_t i) {
      const exact::Real a = value(0, i);
      const exact::Real b = value(1, i);
      if (op_ == PD_REDUCE_PRODUCT) return a * b;
      if (op_ == PD_REDUCE_MIN) return std::min(a, b);
      if (op_ == PD_REDUCE_MAX) return std::max(a, b);
      return op_ == PD_REDUCE_MEAN ? (a + b) / 2 : a + b;
    });
  }

 private:
  // Odd numbers, so that none is 0 and each mean is whole.
  exact::Real value(int rank, size_t index) const {
    uint64_t bits = (2 * index + rank + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9;
    if (type_.kind == exact::Kind::boolean) return bits >> 63;
    const auto magnitude = static_cast<exact::Real>((bits >> (64 - digits_)) | 1);
    return has_signs_ && (bits & 256) ? -magnitude : magnitude;
  }

  template <class Value>
  std::string encoded(size_t first, size_t count, const Value& value_at) const {
    std::string bytes(count * type_.size, '\0');
    for (size_t i = 0; i < count; ++i) {
      exact::encode(type_, {value_at(first + i)}, false,
                    reinterpret_cast<unsigned char*>(&bytes[i * type_.size]));
    }
    return bytes;
  }

  const exact::DType& type_;
  PD_ReduceOp op_;
  unsigned digits_;
  bool has_signs_;
};

// Returns whether the plugin has any of these reductions.
bool check_reductions_of(Rank& rank, const exact::DType& type, PD_ReduceOp op, size_t count) {
  constexpr const char* kOpNames[] = {"sum", "product", "minimum", "maximum", "mean"};
  const ReductionValues values(type, op);
  const auto reduction = [&](const char* name, auto callback, size_t parts, size_t first) {
    return Exchange{name,
                    std::string("for the ") + kOpNames[op - PD_REDUCE_SUM] + " of " +
                        common::counted(count, "element") + " of " + type.name,
                    values.of_rank(rank.index(), parts * count),
                    values.reduced(first, count),
                    [&, callback](char* dst, char* src) {
                      return rank.queue(callback, dst, src, count, type.id, op);
                    },
                    static_cast<size_t>(type.size),
                    false,
                    true};
  };
  Exchange whole = reduction("all_reduce", rank.extension().all_reduce, 1, 0);
  const bool has_all_reduce = rank.run(whole);
  whole.is_in_place = true;
  whole.description += ", in place";
  if (has_all_reduce) rank.run(whole);
  return rank.run(reduction("reduce_scatter", rank.extension().reduce_scatter, 2,
                            rank.index() * count)) ||
         has_all_reduce;
}

}  // namespace

void check_data_collectives(Rank& rank) {
  // The largest is more than a library buffers, so that a send that waits for its receiver shows.
  for (const size_t size : {0, 1, 16, 255, 65541, (5 << 19) + 1})
    check_collectives_of_size(rank, size);
  if (const auto ask = rank.extension().check_communicator) {
    rank.alone(0, "check_communicator, on rank 0 alone",
               [&] { rank.driver().call("check_communicator", ask, rank.communicator()); });
  }
}

void check_reductions(Rank& rank) {
  bool has_any = false;
  for (const exact::DType& type : exact::dtypes) {
    for (const PD_ReduceOp op :
         {PD_REDUCE_SUM, PD_REDUCE_PRODUCT, PD_REDUCE_MIN, PD_REDUCE_MAX, PD_REDUCE_MEAN}) {
      // The host never asks for these.
      if (type.kind == exact::Kind::complex && (op == PD_REDUCE_MIN || op == PD_REDUCE_MAX))
        continue;
      if (type.kind == exact::Kind::boolean && op == PD_REDUCE_MEAN) continue;
      has_any |= check_reductions_of(rank, type, op, 259);
    }
  }
  if (!has_any) throw SkipCase(Status::kUnsupported, "it refuses every reduction");
  for (const size_t count : {0, 1, 4096, 300'007})
    check_reductions_of(rank, exact::dtype(PD_DTYPE_FLOAT32), PD_REDUCE_SUM, count);
}

}  // namespace check
