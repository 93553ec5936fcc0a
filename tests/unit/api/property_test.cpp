// Random views, dtypes and places against naive loops. A failure prints the seed of its case.
#include "support/random_view.hpp"

using namespace support;

namespace {

using Use = View::Use;

struct RandomCase : Dice {
  using Dice::Dice;
  pd::Place place() {
    static const pd::Place places[] = {"cpu",          "sim:0",        "sim:1",
                                       device("bare"), device("cdev"), device("demo")};
    return places[between(0, 5)];
  }

  // Makes `out` hold what `element` computes, and checks that the op does the same, both into a
  // blank tensor and in place.
  template <class Element>
  void check_op(const char* op, pd::Place where, pd::Span<pd::Input> inputs,
                pd::Span<pd::Attr> attrs, View out, const Element& element) {
    CAPTURE(op, where.name(), out.type->name, out.dims);
    Tensor target = out.on(where);
    for_each_index(out.dims, [&](const Longs& index) { element(index, out.at(index)); });
    const Tensor fresh = pd::call(op, inputs, attrs, where);
    CHECK(fresh.place() == where);
    CHECK(out.has_values_of(fresh));
    pd::call_into(op, inputs, attrs, {target}, where);
    CHECK(out.is_stored_in(target));
  }
};

void for_each_case(uint32_t count, void (*check)(RandomCase&)) {
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  const Sim sim(0);
  for (uint32_t seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    RandomCase random(seed);
    check(random);
  }
}

void cast_elements(View& dst, View& src) {
  for_each_index(dst.dims, [&](const Longs& index) {
    exact::cast(*dst.type, dst.at(index), *src.type, src.at(index));
  });
}

// Whole numbers so small that sums and products are exact before their one rounding.
View small_numbers(Dice& dice, const exact::DType& type, Longs dims) {
  View view(dice, type, std::move(dims), Use::read);
  for_each_index(view.dims, [&](const Longs& index) {
    const exact::Value value{static_cast<exact::Real>(dice.between(-9, 9)),
                             static_cast<exact::Real>(dice.between(0, 1))};
    exact::encode(type,
                  {type.kind == exact::Kind::unsigned_integer ? std::fabs(value.real) : value.real,
                   value.imag},
                  true, view.at(index));
  });
  return view;
}

}  // namespace

TEST_CASE("cast, contiguous and transpose match a naive loop") {
  for_each_case(400, [](RandomCase& r) {
    const pd::Place place = r.place();
    const exact::DType& from = r.dtype();
    const exact::DType& to = r.dtype();
    View x(r, from, r.shape(), Use::read);
    const Tensor input = x.on(place);
    r.check_op(
        "cast", place, {input}, {{"dtype", to.id}}, View(r, to, x.dims, Use::write),
        [&](const Longs& index, unsigned char* out) { exact::cast(to, out, from, x.at(index)); });
    r.check_op(
        "contiguous", place, {input}, {}, View(r, from, x.dims, Use::write),
        [&](const Longs& index, unsigned char* out) { std::memcpy(out, x.at(index), from.size); });

    Longs perm = r.order(x.dims.size());
    View permuted = x;
    for (size_t i = 0; i < perm.size(); ++i) {
      permuted.dims[i] = x.dims[perm[i]];
      permuted.strides[i] = x.strides[perm[i]];
      if (r.one_in(3)) perm[i] -= static_cast<int64_t>(perm.size());
    }
    r.check_op("transpose", place, {input}, {{"perm", perm}},
               View(r, from, permuted.dims, Use::write),
               [&](const Longs& index, unsigned char* out) {
                 std::memcpy(out, permuted.at(index), from.size);
               });
    CHECK(x.is_stored_in(input));
  });
}

TEST_CASE("fill and full match a naive loop") {
  for_each_case(300, [](RandomCase& r) {
    const pd::Place place = r.place();
    const exact::DType& type = r.dtype();
    const View x(r, type, r.shape(), Use::read);
    const bool whole = r.one_in(2);
    const int64_t number = r.between(-100'000, 100'000);
    const double real = static_cast<double>(number) / (whole ? 1 : 256);
    const pd::Attr value = whole ? pd::Attr("value", number) : pd::Attr("value", real);
    const auto element = [&](const Longs&, unsigned char* out) {
      exact::encode(type, {real}, whole, out);
    };
    r.check_op("fill", place, {x.on(place)}, {value}, View(r, type, x.dims, Use::write), element);
    r.check_op("full", place, {}, {{"shape", x.dims}, value, {"dtype", type.id}},
               View(r, type, x.dims, Use::write), element);
  });
}

TEST_CASE("add and multiply broadcast like a naive loop") {
  for_each_case(400, [](RandomCase& r) {
    const pd::Place place = r.place();
    const exact::DType& type = r.dtype();
    const Longs shape = r.shape();
    const bool adds = r.one_in(2);
    // The examples' own add kernels do not broadcast.
    const bool broadcasts = !adds || (place != "cdev" && place != "demo");
    Longs x_dims = shape;
    Longs y_dims = shape;
    if (broadcasts) {
      const int64_t dropped = r.between(0, static_cast<int64_t>(shape.size()));
      for (size_t i = dropped; i < shape.size(); ++i) {
        if (r.one_in(2)) (r.one_in(2) ? x_dims : y_dims)[i] = 1;
      }
      Longs& shorter = r.one_in(2) ? x_dims : y_dims;
      shorter.erase(shorter.begin(), shorter.begin() + dropped);
    }
    View x = small_numbers(r, type, x_dims);
    View y = small_numbers(r, type, y_dims);
    r.check_op(adds ? "add" : "multiply", place, {x.on(place), y.on(place)}, {},
               View(r, type, shape, Use::write), [&](const Longs& index, unsigned char* out) {
                 const exact::Value a = exact::decode(type, x.at(index));
                 const exact::Value b = exact::decode(type, y.at(index));
                 exact::Value result{adds ? a.real + b.real : a.real * b.real};
                 if (type.kind == exact::Kind::complex) {
                   if (!adds) result.real -= a.imag * b.imag;
                   result.imag = adds ? a.imag + b.imag : a.real * b.imag + a.imag * b.real;
                 }
                 exact::encode(type, result, true, out);
               });
  });
}

TEST_CASE("strided_copy writes the view that it is told to, and nothing else") {
  for_each_case(300, [](RandomCase& r) {
    const pd::Place place = r.place();
    const exact::DType& type = r.dtype();
    View x(r, type, r.shape(), Use::read);
    View out(r, type, x.dims, Use::write_aligned);
    CAPTURE(place.name(), type.name, x.dims);
    const Tensor target = out.on(place);
    cast_elements(out, x);
    const pd::Attr attrs[] = {
        {"dims", out.dims}, {"out_stride", out.strides}, {"offset", out.offset}};
    pd::call_into("strided_copy", {x.on(place)}, attrs, {target.as_strided({}, {}, 0)});
    CHECK(out.is_stored_in(target));
    const Tensor fresh = pd::call("strided_copy", {x.on(place)}, attrs);
    CHECK(out.has_values_of(fresh));
    CHECK(strides(fresh) == out.strides);
    CHECK(fresh.offset() == out.offset);
  });
}

TEST_CASE("a copy between any two views matches a naive loop") {
  for_each_case(1500, [](RandomCase& r) {
    const pd::Place from = r.place();
    const pd::Place to = r.place();
    const exact::DType& type = r.dtype();
    View src(r, type, r.shape(), Use::read);
    View dst(r, r.one_in(2) ? type : r.dtype(), src.dims, Use::write);
    CAPTURE(from.name(), to.name(), type.name, dst.type->name, src.dims);
    Tensor target = dst.on(to);
    target.copy_from(src.on(from), r.one_in(2));
    cast_elements(dst, src);
    CHECK(dst.is_stored_in(target));
  });
}

TEST_CASE("a copy within one storage reads all before it writes") {
  for_each_case(400, [](RandomCase& r) {
    const pd::Place place = r.place();
    const exact::DType& type = r.dtype();
    View src(r, type, r.shape(), Use::read);
    View dst(r, r.one_in(2) ? type : r.dtype(), src.dims, Use::write);
    src.bytes = dst.bytes = src.bytes.size() > dst.bytes.size() ? src.bytes : dst.bytes;
    CAPTURE(place.name(), type.name, dst.type->name, src.dims);
    Tensor target = dst.on(place);
    target.copy_from(src.over(target));
    cast_elements(dst, src);
    CHECK(dst.is_stored_in(target));
  });
}

TEST_CASE("`to` gives the right values and aliases only when nothing changes") {
  for_each_case(1000, [](RandomCase& r) {
    const pd::Place from = r.place();
    const pd::Place to = r.one_in(3) ? from : r.place();
    const exact::DType& type = r.dtype();
    View src(r, type, r.shape(), Use::read);
    View expected(r, r.one_in(2) ? type : r.dtype(), src.dims, Use::write);
    cast_elements(expected, src);
    const bool copy = r.one_in(3);
    const bool row_major = r.one_in(2);
    CAPTURE(from.name(), to.name(), type.name, expected.type->name, src.dims, src.strides, copy);
    const Tensor source = src.on(from);
    const Tensor result = source.to(to, expected.type->id, r.one_in(2), copy,
                                    row_major ? PD_FORMAT_CONTIGUOUS : PD_FORMAT_PRESERVE);
    CHECK(result.place() == to);
    CHECK(expected.has_values_of(result));
    CHECK((result.is_contiguous() || !row_major));
    const bool unchanged =
        from == to && expected.type == &type && (!row_major || source.is_contiguous());
    CHECK(share_storage(result, source) == (unchanged && !copy));
    if (!unchanged)
      CHECK(checked(PD_TensorGetByteSize, result.handle()) == result.size() * expected.type->size);
  });
}
