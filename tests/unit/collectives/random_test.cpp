// Seeded sequences of collectives, on any dtypes, strides and streams, against exact arithmetic.
#include "collectives/ranks.hpp"
#include "support/random_view.hpp"

using namespace support;

namespace {

using Numbers = std::vector<long double>;

enum class Kind { all_reduce, all_gather, reduce_scatter, broadcast, all_to_all, shift };

// What all the ranks agree on.
struct Step {
  Step(Dice& dice, int ranks)
      : kind(static_cast<Kind>(dice.between(0, 5))),
        type(&dice.dtype()),
        op(static_cast<PD_ReduceOp>(dice.between(PD_REDUCE_SUM, PD_REDUCE_MEAN))),
        root(static_cast<int>(dice.between(0, ranks - 1))),
        part(dice.one_in(10) ? Longs{0} : Longs{dice.between(1, 4), dice.between(1, 5)}),
        in_place(kind != Kind::all_gather && kind != Kind::reduce_scatter && dice.one_in(3)) {
    const bool is_complex = type->kind == exact::Kind::complex;
    if ((is_complex && op != PD_REDUCE_PRODUCT && op != PD_REDUCE_MEAN) ||
        (type->id == PD_DTYPE_BOOL && op == PD_REDUCE_MEAN))
      op = PD_REDUCE_SUM;
    in_place |= kind == Kind::broadcast;
    // These are exact in every dtype. Their sums and products are not, in the narrowest floats.
    const bool is_signed = !is_complex && type->kind != exact::Kind::unsigned_integer;
    inputs.resize(ranks, Numbers(part_size() * (has_parts(Kind::reduce_scatter) ? ranks : 1)));
    for (Numbers& numbers : inputs) {
      for (long double& number : numbers) {
        number = type->id == PD_DTYPE_BOOL
                     ? dice.between(0, 1)
                     : dice.between(1, 3) * (is_signed && dice.one_in(2) ? -1 : 1);
      }
    }
  }

  int ranks() const { return static_cast<int>(inputs.size()); }
  size_t part_size() const { return part.size() == 1 ? 0 : part[0] * part[1]; }
  bool has_parts(Kind also) const { return kind == also || kind == Kind::all_to_all; }
  Longs shape(Kind has_parts_in) const {
    Longs dims = part;
    if (has_parts(has_parts_in)) dims.insert(dims.begin(), ranks());
    return dims;
  }

  long double reduced(size_t index) const {
    long double total = inputs[0][index];
    for (int rank = 1; rank < ranks(); ++rank) {
      const long double value = inputs[rank][index];
      total = op == PD_REDUCE_PRODUCT ? total * value
              : op == PD_REDUCE_MIN   ? std::min(total, value)
              : op == PD_REDUCE_MAX   ? std::max(total, value)
                                      : total + value;
    }
    return op == PD_REDUCE_MEAN ? total / ranks() : total;
  }

  long double expected(int rank, size_t index) const {
    const size_t size = part_size();
    if (kind == Kind::all_reduce) return reduced(index);
    if (kind == Kind::reduce_scatter) return reduced(rank * size + index);
    if (kind == Kind::all_gather) return inputs[index / size][index % size];
    if (kind == Kind::all_to_all) return inputs[index / size][rank * size + index % size];
    return inputs[kind == Kind::broadcast ? root : (rank + root) % ranks()][index];
  }

  void queue(const pd::Communicator& group, int rank, const Tensor& out, const Tensor& in) const {
    if (kind == Kind::all_reduce) group.all_reduce(out, in, op);
    if (kind == Kind::all_gather) group.all_gather(out, in);
    if (kind == Kind::reduce_scatter) group.reduce_scatter(out, in, op);
    if (kind == Kind::broadcast) group.broadcast(out, root);
    if (kind == Kind::all_to_all) group.all_to_all(out, in);
    if (kind == Kind::shift)
      group.send_and_receive({{in, (rank + ranks() - root) % ranks()}},
                             {{out, (rank + root) % ranks()}});
  }

  Kind kind;
  const exact::DType* type;
  PD_ReduceOp op;
  int root;  // or the distance of a shift
  Longs part;
  bool in_place;
  std::vector<Numbers> inputs;
};

template <class Number>
void set_elements(View& view, const Number& number_at) {
  size_t next = 0;
  for_each_index(view.dims, [&](const Longs& index) {
    exact::encode(*view.type, {number_at(next++), 0}, false, view.at(index));
  });
}

// One rank's tensors for a step, and what they must hold after it.
struct Operands {
  Operands(Dice& dice, const Step& step, int rank)
      : in_model(dice, *step.type, step.shape(Kind::reduce_scatter),
                 step.in_place ? View::Use::write : View::Use::write_aligned),
        out_model(dice, *step.type, step.shape(Kind::all_gather), View::Use::write),
        stream(dice.between(0, 1)) {
    set_elements(in_model, [&](size_t i) { return step.inputs[rank][i]; });
    in = in_model.on(place_of_rank(rank));
    out = step.in_place ? in.to() : out_model.on(place_of_rank(rank));
    if (step.in_place) out_model = in_model;
    set_elements(out_model, [&](size_t i) { return step.expected(rank, i); });
  }

  View in_model;
  View out_model;
  size_t stream;
  Tensor in;
  Tensor out;
};

}  // namespace

TEST_CASE("random sequences of collectives give exact results, and touch nothing else") {
  const Sim sim(30);
  for (uint32_t seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const int count = 1 + static_cast<int>(seed % 4);
    std::vector<Step> steps;
    std::vector<std::vector<Operands>> operands(count);
    while (steps.size() < 40) {
      const Step& step = steps.emplace_back(dice, count);
      for (int rank = 0; rank < count; ++rank) operands[rank].emplace_back(dice, step, rank);
    }
    const Ranks ranks(count);
    const auto failures = on_ranks(count, [&](int rank) {
      const pd::Stream streams[] = {pd::Stream(place_of_rank(rank)),
                                    pd::Stream(place_of_rank(rank))};
      for (size_t i = 0; i < steps.size(); ++i) {
        const Operands& own = operands[rank][i];
        const pd::StreamScope scope(streams[own.stream]);
        steps[i].queue(ranks[rank], rank, own.out, own.in);
      }
    });
    REQUIRE(failures == std::vector<std::string>(count));
    for (size_t i = 0; i < steps.size(); ++i) {
      for (int rank = 0; rank < count; ++rank) {
        Operands& own = operands[rank][i];
        CAPTURE(seed, i, rank, steps[i].kind, steps[i].op, pd::name_of(steps[i].type->id));
        REQUIRE(own.out_model.is_stored_in(own.out));
        REQUIRE((steps[i].in_place || own.in_model.is_stored_in(own.in)));
      }
    }
  }
}

TEST_CASE_METHOD(Sim, "collectives of many chunks give each rank the same bits") {
  constexpr int kRanks = 3;
  constexpr int64_t kPart = 300'007;  // more than a queue between two ranks holds
  const Ranks ranks(kRanks);
  const auto value = [](int rank, int64_t i) { return 1.0F / static_cast<float>(1 + rank + i); };
  const auto sum = [&](int64_t i) { return value(0, i) + value(1, i) + value(2, i); };
  const auto failures = on_ranks(kRanks, [&](int rank) {
    const pd::Place place = place_of_rank(rank);
    const pd::Stream stream(place);
    const pd::StreamScope scope(stream);
    const auto expect = [](const char* what, const Tensor& tensor, const auto& expected) {
      const Floats actual = values(tensor);
      for (int64_t i = 0; i < tensor.size(); ++i)
        pd::require(actual[i] == expected(i), what, " is wrong at ", i);
    };
    Floats own(kRanks * kPart);
    for (int64_t i = 0; i < kRanks * kPart; ++i) own[i] = value(rank, i);
    const Tensor in = Tensor::from<float>(own, {kRanks * kPart}, place);
    const Tensor out(place, PD_DTYPE_FLOAT32, {kRanks * kPart});
    const Tensor part = out.slice(0, rank * kPart, (rank + 1) * kPart);
    ranks[rank].reduce_scatter(part, in);
    ranks[rank].all_gather(out, part);
    expect("the gathered sum", out, sum);
    ranks[rank].all_to_all(out, in);
    expect("all_to_all", out,
           [&](int64_t i) { return value(static_cast<int>(i / kPart), rank * kPart + i % kPart); });
    ranks[rank].send_and_receive({{in, (rank + 2) % kRanks}}, {{out, (rank + 1) % kRanks}});
    expect("the message", out, [&](int64_t i) { return value((rank + 1) % kRanks, i); });
    ranks[rank].broadcast(out, 1);
    expect("the broadcast", out, [&](int64_t i) { return value(2, i); });
    ranks[rank].all_reduce(in, in);
    expect("the sum", in, sum);
  });
  CHECK(failures == std::vector<std::string>(kRanks));
}

TEST_CASE_METHOD(Sim, "messages between two ranks are matched in order, and need no others") {
  const Ranks ranks(3);
  const Tensor received = filled(0, {5}, second);
  ranks[0].send_and_receive({{counting({2}, first), 1}, {filled(7, {1}, first), 1}}, {});
  ranks[0].send_and_receive({{filled(9, {2}, first), 1}}, {});
  ranks[1].send_and_receive({}, {{received.slice(0, 3, 5), 0}});
  ranks[1].send_and_receive({}, {{received.slice(0, 2, 3), 0}, {received.slice(0, 0, 2), 0}});
  CHECK(values(received) == Floats{9, 9, 7, 0, 1});
}

TEST_CASE_METHOD(Sim, "a mean of integers does not overflow") {
  const Ranks ranks(2);
  const Tensor a = Tensor::from<int8_t>({127, -128}, {2}, first);
  const Tensor b = Tensor::from<int8_t>({126, -127}, {2}, second);
  ranks[0].all_reduce(a, a, PD_REDUCE_MEAN);
  ranks[1].all_reduce(b, b, PD_REDUCE_MEAN);
  CHECK(values(a) == Floats{126, -127});
}
