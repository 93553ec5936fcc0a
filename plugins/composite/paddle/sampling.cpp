// Random choices among positions, classes and a graph's edges. Paddle's CPU kernels for the last
// two seed themselves from the system, so that no seed or saved state repeats them.
#include "composite/draws.hpp"
#include "composite/indices.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// The positions that sort `keys`. Equal keys keep their order.
Value ascending_order(const Value& keys) {
  return call_many(2, "argsort", {keys}, {{"stable", true}})[1];
}

Value shuffling_keys(Place place, int64_t count, int32_t seed = 0) {
  return draw_integers(empty(place, PD_DTYPE_INT64, {count}), seed);
}

// The sum of integers or bools, on the host. It is for the shape of a result.
int64_t total_on_host(const Value& x) { return sum(x, {}).tensor().to_vector<int64_t>()[0]; }

// Gives an output whose length Paddle does not know that of `result`, and its values.
void store_with_shape(Context context, TensorMut out, const Value& result) {
  if (!out.has_storage()) out.set_shape(result.shape());
  store(allocated(context, out), result);
}

void randperm(Context context, int32_t n, DataType, TensorMut out) {
  const Value result = allocated(context, out);
  store(result, ascending_order(shuffling_keys(result.place(), n)));
}

void multinomial(Context context, TensorRef x, Scalar num_samples, bool replacement,
                 TensorMut out) {
  const auto count = num_samples.to<int64_t>();
  const Value weights = x;
  require(x.rank() > 0 && count > 0, "x must have a dim, and num_samples must be at least 1");
  Dims dims = x.shape().to_vector();
  if (replacement) {
    dims.back() = count;
  } else {
    require(count <= dims.back(), "cannot take ", count, " of ", dims.back(),
            " categories without replacement");
    in_range(sum(widened(weights) > 0, {-1}), count, dims.back(),
             "without replacement, the count of probabilities above 0");
  }
  const Value draws = draw_uniform(empty(x.place(), PD_DTYPE_FLOAT32, dims));
  store_with_shape(context, out,
                   call("sample_multinomial", {weights, draws},
                        {{"num_samples", count}, {"replacement", replacement}}));
}

// Draws a token of each row from the likeliest ones, whose probabilities are cut off at a sum of
// `ps`. A negative seed draws from the device's generator.
void top_p_sampling(Context context, TensorRef x, TensorRef ps, MaybeIn threshold,
                    MaybeIn topp_seed, int64_t seed, int32_t k, std::string_view mode,
                    TensorMut out, TensorMut ids, MaybeOut topk_scores, MaybeOut topk_ids) {
  if (threshold || topp_seed || mode != "truncated")
    fail(PD_ERROR_UNSUPPORTED, "a threshold, topp_seed and a mode but 'truncated' are not defined");
  require(x.rank() == 2 && x.shape()[1] > 0 && ps.size() == x.shape()[0] && k <= x.shape()[1],
          "x must be a matrix with a row for each of ps, and at least 1 and k columns");
  const int64_t rows = x.shape()[0], tokens = x.shape()[1];
  const std::vector<Value> sorted =
      call_many(2, "argsort", {x}, {{"descending", true}, {"stable", true}});
  const Value sums = call("cumsum", {widened(sorted[0])});
  const Value limits =
      minimum(Value(ps).to(sums.dtype()).reshape({rows, 1}), sums.slice(1, -1, tokens));
  const auto fixed_seed = static_cast<int32_t>(seed < 0 ? 0 : seed % INT32_MAX + 1);
  const Value draws = draw_uniform(empty(x.place(), sums.dtype(), {rows, 1}), fixed_seed);
  const Value chosen = minimum(call("searchsorted", {sums, draws * limits}), tokens - 1);
  store(allocated(context, out), take(sorted[0], chosen, 1));
  store(allocated(context, ids), take(sorted[1], chosen, 1));
  if (topk_scores) store_with_shape(context, *topk_scores, sorted[0].slice(1, 0, std::max(k, 0)));
  if (topk_ids) store_with_shape(context, *topk_ids, sorted[1].slice(1, 0, std::max(k, 0)));
}

// Gives the classes that are in `label`, in order, and then others up to `num_samples`.
void class_center_sample(Context context, TensorRef label, int32_t num_classes, int32_t num_samples,
                         int32_t, int32_t, int32_t nranks, bool fix_seed, int32_t seed,
                         TensorMut remapped_label, TensorMut sampled) {
  if (nranks != 1) fail(PD_ERROR_UNSUPPORTED, "the classes are spread over ", nranks, " ranks");
  require(num_samples > 0 && num_samples <= num_classes, "num_samples is ", num_samples,
          "; it must be from 1 to num_classes, which is ", num_classes);
  const Value labels = in_range(Value(label).reshape({label.size()}), 0, num_classes - 1, "label");
  const Value keys = shuffling_keys(label.place(), num_classes, fix_seed ? seed : 0);
  put(keys, labels, constant(keys, -1).expand(labels.shape()), 0);
  const Value is_label = (keys < 0).to(PD_DTYPE_INT64);
  const int64_t count = std::max<int64_t>(num_samples, total_on_host(is_label));
  store_with_shape(context, sampled, ascending_order(keys).slice(0, 0, count));
  store(allocated(context, remapped_label),
        take(call("cumsum", {is_label}, {{"exclusive", true}}), labels, 0));
}

// Samples up to `sample_size` edges of each of `nodes`, or all if that is negative. The edges of
// node n are those from colptr[n] up to colptr[n + 1]. Without `weights` all are equally likely.
void sample_edges(Context context, const Value& row, const Value& colptr, const Value& nodes,
                  const Value& weights, const Value& eids, int64_t sample_size, bool return_eids,
                  TensorMut out, TensorMut out_count, const MaybeOut& out_eids) {
  require(!return_eids || eids, "return_eids needs eids");
  const auto at = [](const Value& x, const Value& positions) {
    return take(x.reshape({x.size()}), positions, 0);
  };
  if (sample_size < 0) sample_size = INT64_MAX;
  const Value bounds = in_range(colptr, 0, row.size(), "colptr");
  const Value sources = in_range(nodes.reshape({nodes.size()}), 0, colptr.size() - 2, "a node");
  const Value starts = at(bounds, sources);
  const Value degrees = in_range(at(bounds, sources + 1) - starts, 0, row.size(), "a degree");
  const Value ends = call("cumsum", {degrees});

  // The candidates of all the nodes, in one list.
  const Value slots = arange(row.place(), total_on_host(degrees));
  const Value owners = call("searchsorted", {ends, slots}, {{"right", true}});
  const Value ranks = slots - at(ends - degrees, owners);
  const Value edges = at(starts, owners) + ranks;

  // Each node's are shuffled, unless it keeps them all. The least key comes first.
  Value keys = shuffling_keys(row.place(), slots.size());
  if (weights) {
    const Value draws = draw_uniform(empty(row.place(), PD_DTYPE_FLOAT32, slots.shape()));
    keys = -log(draws) / at(weights, edges).to(PD_DTYPE_FLOAT32);
  }
  Value order = ascending_order(where(at(degrees, owners) > sample_size, keys, 0));
  order = at(order, ascending_order(at(owners, order)));

  const Value kept = call("nonzero", {ranks < sample_size});
  const Value chosen = at(edges, at(order, kept.reshape({kept.size()})));
  store_with_shape(context, out, at(row, chosen));
  store_with_shape(context, out_count, minimum(degrees, sample_size));
  if (out_eids)
    store_with_shape(context, *out_eids, return_eids ? at(eids, chosen) : chosen.slice(0, 0, 0));
}

void graph_sample_neighbors(Context context, TensorRef row, TensorRef colptr, TensorRef x,
                            MaybeIn eids, MaybeIn, int32_t sample_size, bool return_eids, bool,
                            TensorMut out, TensorMut out_count, MaybeOut out_eids) {
  sample_edges(context, row, colptr, x, Value(), eids, sample_size, return_eids, out, out_count,
               out_eids);
}

void weighted_sample_neighbors(Context context, TensorRef row, TensorRef colptr,
                               TensorRef edge_weight, TensorRef x, MaybeIn eids,
                               int32_t sample_size, bool return_eids, TensorMut out,
                               TensorMut out_count, MaybeOut out_eids) {
  sample_edges(context, row, colptr, x, edge_weight, eids, sample_size, return_eids, out, out_count,
               out_eids);
}

}  // namespace

void define_sampling(Plugin& plugin) {
  const std::string shuffles = "random_integers:int64 argsort:int64 cast:int64 ";
  define<randperm, Floats, int32_t, int64_t>(
      plugin, "randperm(int n, DataType dtype) -> (Tensor out)", shuffles);
  define<multinomial, Floats>(
      plugin, "multinomial(Tensor x, Scalar num_samples, bool replacement) -> (Tensor out)",
      "sample_multinomial:key uniform:float32 less_than sum:bool check_range:int64 cast:int64");
  define<top_p_sampling, Floats>(
      plugin,
      "top_p_sampling(Tensor x, Tensor ps, Tensor? threshold, Tensor? topp_seed, int64 seed, "
      "int k, str mode) -> (Tensor out, Tensor ids, Tensor? topk_scores, Tensor? topk_ids)",
      "argsort:key take_along_axis:key cumsum minimum multiply uniform searchsorted "
      "take_along_axis:int64 minimum:int64 fill:int64 cast:int64");

  const std::string counts = shuffles + kRangeNeeds +
                             "take_along_axis:int64 cumsum:int64 sum:int64 less_than:int64 "
                             "fill:int64 ";
  define<class_center_sample, int32_t, int64_t>(
      plugin,
      "class_center_sample(Tensor label, int num_classes, int num_samples, int ring_id, int rank, "
      "int nranks, bool fix_seed, int seed) -> (Tensor remapped_label, Tensor sampled)",
      counts + "put_along_axis:int64 cast:bool");

  const std::string edges = counts +
                            "take_along_axis:key arange:int64 searchsorted:int64 add:int64 "
                            "subtract:int64 minimum:int64 where:int64 nonzero:bool ";
  const std::string neighbors = ") -> (Tensor out, Tensor out_count, Tensor? out_eids)";
  define<graph_sample_neighbors, int32_t, int64_t>(
      plugin,
      "graph_sample_neighbors(Tensor row, Tensor colptr, Tensor x, Tensor? eids, "
      "Tensor? perm_buffer, int sample_size, bool return_eids, bool flag_perm_buffer" +
          neighbors,
      edges);
  define<weighted_sample_neighbors, int32_t, int64_t>(
      plugin,
      "weighted_sample_neighbors(Tensor row, Tensor colptr, Tensor edge_weight, Tensor x, "
      "Tensor? eids, int sample_size, bool return_eids" +
          neighbors,
      edges +
          "uniform:float32 log:float32 multiply:float32 divide:float32 where:float32 "
          "fill:float32 argsort:float32 take_along_axis:float32");
}

}  // namespace pd::composite::paddle
