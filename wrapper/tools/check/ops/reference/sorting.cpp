// The ops that order elements, or search among them.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/reference/reduction.hpp"

namespace check::ops {
namespace {

bool sorts_before(Real a, Real b) { return !std::isnan(a) && (std::isnan(b) || a < b); }

// Returns the first `k` elements of each sorted line, and their positions. Unless `stable`, the
// position of an element that has an equal is left open.
Results sorted_lines(const Input& x, int64_t axis, int64_t k, bool descending, bool stable) {
  const Shape shape = with_dim(x.shape, axis, k);
  const std::vector<Indices> lines = lines_along(x.shape, axis), places = lines_along(shape, axis);
  Indices from(count(shape));
  Expected positions = exactly(PD_DTYPE_INT64, shape, std::vector<Value>(from.size()));
  std::vector<Real> open(from.size());
  for (size_t n = 0; n < lines.size(); ++n) {
    const auto before = [&](int64_t i, int64_t j) {
      const Real a = x.at(lines[n][i]).real, b = x.at(lines[n][j]).real;
      return descending ? sorts_before(b, a) : sorts_before(a, b);
    };
    Indices order(lines[n].size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), before);
    for (size_t i = 0; i < places[n].size(); ++i) {
      from[places[n][i]] = lines[n][order[i]];
      positions.array.values[places[n][i]].real = order[i];
      if ((i > 0 && !before(order[i - 1], order[i])) ||
          (i + 1 < order.size() && !before(order[i], order[i + 1])))
        open[places[n][i]] = kInfinity;
    }
  }
  Expected values = x.gathered(shape, from);
  if (!stable && std::count(open.begin(), open.end(), kInfinity) > 0) {
    positions.tolerance = std::move(open);
    if (is_inexact(x.dtype)) values.tolerance.assign(from.size(), 0);  // either zero may come first
  }
  return {values, positions};
}

Results argsort(const Call& call) {
  const Input x = call.input("x");
  const int64_t axis = call.integer("axis");
  const int64_t length = x.shape.empty() ? 1 : x.shape[axis_in(x.shape, axis)];
  return sorted_lines(x, axis, length, call.flag("descending"), call.flag("stable"));
}

// Unless they are sorted, any of several elements may come at each place, so all are left open.
Results topk(const Call& call) {
  Results results = sorted_lines(call.input("x"), call.integer("axis"), call.integer("k"),
                                 call.flag("largest"), false);
  if (call.flag("sorted") || call.integer("k") < 2) return results;
  for (Expected& result : results) result.tolerance.assign(result.array.values.size(), kInfinity);
  return results;
}

Results searchsorted(const Call& call) {
  const Input sequence = call.input("sorted_sequence"), values = call.input("values");
  const int64_t length = sequence.shape.back();
  const bool right = call.flag("right");
  std::vector<Value> places(values.size);
  for (int64_t i = 0; i < values.size; ++i) {
    const int64_t first = sequence.shape.size() == 1 ? 0 : i / values.shape.back() * length;
    for (int64_t j = first; j < first + length; ++j) {
      const Real element = sequence.at(j).real, value = values.at(i).real;
      places[i].real += right ? !sorts_before(value, element) : sorts_before(element, value);
    }
  }
  return {exactly(call.flag("out_int32") ? PD_DTYPE_INT32 : PD_DTYPE_INT64, values.shape, places)};
}

// A sample is left open if rounding could change it.
Results sample_multinomial(const Call& call) {
  const Input x = call.input("x"), draws = call.input("draws");
  const int64_t samples = call.integer("num_samples"), length = x.shape.back();
  const auto is_close = [](Real a, Real b) { return std::fabs(a - b) <= 1e-5L * std::fabs(a); };
  Expected result = exactly(PD_DTYPE_INT64, with_dim(x.shape, -1, samples), {});
  for (int64_t row = 0; row < x.size / length; ++row) {
    std::vector<Real> sums, keys;
    for (int64_t i = row * length; i < (row + 1) * length; ++i) {
      sums.push_back(x.at(i).real + (sums.empty() ? 0 : sums.back()));
      if (!call.flag("replacement")) keys.push_back(x.at(i).real / std::log(draws.at(i).real));
    }
    std::vector<Real> sorted_keys = keys;
    std::sort(sorted_keys.begin(), sorted_keys.end());
    for (int64_t n = 0; n < samples; ++n) {
      const bool replaces = keys.empty();
      const std::vector<Real>& all = replaces ? sums : keys;
      const Real wanted =
          replaces ? draws.at(row * samples + n).real * sums.back() : sorted_keys[n];
      const auto found = replaces ? std::upper_bound(all.begin(), all.end(), wanted)
                                  : std::find(all.begin(), all.end(), wanted);
      const auto near =
          std::count_if(all.begin(), all.end(), [&](Real each) { return is_close(wanted, each); });
      result.array.values.push_back({static_cast<Real>(found - all.begin())});
      result.tolerance.push_back(near > (replaces ? 0 : 1) ? kInfinity : 0);
    }
  }
  return {result};
}

// Cases.

void argsort_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}},
                          {"empty", {0, 3}},
                          {"empty lines", {3, 0}},
                          {"small", {2, 5}},
                          {"first axis", {19, 3}, "axis=0 stable=true"},
                          {"middle axis, descending", {2, 7, 3}, "axis=-2 descending=true"},
                          {"tail", {3, 67}, "stable=true"},
                          {"large", {1031}, "descending=true stable=true"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  add_high_ranks(list, "stable=true");
  list.add("whole range", {list.random_bits({257})}, "stable=true");
  for (const auto& [label, x] : list.edge_values()) {
    list.add(label, {repeated(x, {131})}, "stable=true");
    list.add(label + ", descending", {repeated(x, {13})}, "descending=true stable=true");
  }
}

void topk_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}},
                          {"empty", {0, 3}, "k=2"},
                          {"k of 0", {2, 3}, "k=0"},
                          {"one, not sorted", {3, 19}, "sorted=false"},
                          {"the whole line", {2, 5}, "k=5"},
                          {"middle axis, least", {2, 19, 3}, "k=2 axis=1 largest=false"},
                          {"tail", {3, 67}, "k=7"},
                          {"large", {1031}, "k=71"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  add_high_ranks(list, "k=2");
  for (const auto& [label, x] : list.edge_values()) {
    list.add(label, {x}, "k=3");
    list.add(label + ", least", {x}, "k=3 largest=false");
  }
}

void searchsorted_cases(CaseList& list) {
  const auto sorted = [](const Array& x) {
    return sorted_lines(Input(x), -1, x.shape.back(), false, true)[0].array;
  };
  const CaseRow rows[] = {{"empty sequence", {0}, "", {3}},
                          {"no values", {3}, "", {0, 2}},
                          {"a value of rank 0", {5}, "", {}},
                          {"a power of two", {8}, "out_int32=true", {2, 9}},
                          {"a sequence for each row", {2, 3, 7}, "right=true", {2, 3, 5}},
                          {"tail", {67}, "", {67}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {sorted(list.random(row.x)), list.random(row.y)}, row.attrs);
  const Array steps = sorted(list.random_integers(0, 3, {9}));
  list.add("equal elements", {steps, steps});
  list.add("equal elements, right", {steps, steps}, "right=true");
  for (const auto& [label, x] : list.edge_values()) {
    if (label != "subnormals") list.add(label, {steps, x});
  }
}

void sample_multinomial_cases(CaseList& list) {
  const auto add = [&](const std::string& label, const Array& x, int64_t samples) {
    const auto draws = [&](const Shape& shape) {
      return list.random_between(0.001, 0.999, shape, PD_DTYPE_FLOAT32);
    };
    const std::string attrs = "num_samples=" + std::to_string(samples);
    list.add(label, {x, draws(x.shape)}, attrs);
    list.add(label + ", with replacement", {x, draws(with_dim(x.shape, -1, samples))},
             attrs + " replacement=true");
  };
  add("no rows", list.random({0, 3}), 2);
  add("one category", list.filled({2}, {1}), 1);
  add("some have no chance", list.filled({1, 0, 0, 3, 0.5, 0}, {4, 6}), 3);
  add("tail", list.random_between(0.1, 4, {3, 67}), 19);
}

void sample_multinomial_faults(CaseList& list) {
  const auto add = [&](const char* label, const std::vector<Real>& x) {
    list.add(label, {list.filled(x, {3}), list.filled({0.5}, {3}, PD_DTYPE_FLOAT32)});
  };
  add("a probability is negative", {1, -1});
  add("a probability is NaN", {1, kNaN});
  add("a probability is infinite", {1, kInfinity});
  add("all are 0", {0});
}

}  // namespace

Family sorting_ops() {
  return {{"argsort", argsort, argsort_cases},
          {"sample_multinomial", sample_multinomial, sample_multinomial_cases,
           sample_multinomial_faults},
          {"searchsorted", searchsorted, searchsorted_cases},
          {"topk", topk, topk_cases}};
}

}  // namespace check::ops
