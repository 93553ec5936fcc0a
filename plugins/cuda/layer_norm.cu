#include "cuda/layers.hpp"
#include "cuda/rows.cuh"

namespace pd::cuda {
namespace {

// A scale or a bias, which may be left out, and which may be float32 beside 16-bit data.
template <class T>
struct Parameter {
  using Real = RealFor<T>;
  const void* data;
  bool is_wide;

  static Parameter of(std::optional<TensorRef> tensor) {
    return {tensor ? tensor->raw_data() : nullptr, tensor && tensor->dtype() != dtype_of<T>};
  }

  // Calls `apply(value, parameter)` along a run. Only in a row in registers is `column` aligned.
  template <bool Aligned, int Lanes, class Apply>
  __device__ void apply(Real (&run)[Lanes], int64_t column, Apply apply) const {
    if (!data) return;
    Real values[Lanes];
    if (sizeof(T) == 2 && is_wide) {
      load<Aligned>(values, static_cast<const Real*>(data) + column);
    } else {
      load<Aligned>(values, static_cast<const T*>(data) + column);
    }
    PD_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) apply(run[lane], values[lane]);
  }

  template <bool Aligned, int Lanes, class Stored>
  __device__ static void load(Real (&values)[Lanes], const Stored* source) {
    constexpr int kStep = Aligned && Lanes > 1 ? lanes_for(sizeof(Stored)) : 1;
    PD_UNROLL
    for (int lane = 0; lane < Lanes; lane += kStep) load_as<kStep>(values + lane, source + lane);
  }
};

template <class T>
struct LayerNormRow {
  using Real = RealFor<T>;
  Parameter<T> scale;
  Parameter<T> bias;
  Real* means;
  Real* variances;
  Real epsilon;
  Real length;

  // The variance is taken about the mean, in a pass of its own, so that a large mean costs no
  // accuracy.
  template <class Row>
  __device__ void operator()(Row& row, T* out, int64_t index) const {
    Real total = 0;
    row.visit([&](Real value) { total += value; });
    const Real mean = row_sum(total) / length;
    Real squares = 0;
    row.visit([&](Real value) { squares += (value - mean) * (value - mean); });
    const Real variance = row_sum(squares) / length;
    const Real factor = rsqrt(variance + epsilon);
    if (threadIdx.x == 0 && index >= 0) {
      if (means) means[index] = mean;
      if (variances) variances[index] = variance;
    }
    row.store(out, [&](auto& run, int64_t column) {
      PD_UNROLL
      for (Real& value : run) value = (value - mean) * factor;
      scale.template apply<Row::kInRegisters>(run, column,
                                              [](Real& value, Real by) { value *= by; });
      bias.template apply<Row::kInRegisters>(run, column,
                                             [](Real& value, Real by) { value += by; });
    });
  }
};

}  // namespace

void layer_norm(Context context, TensorRef x, std::optional<TensorRef> scale,
                std::optional<TensorRef> bias, float epsilon, int32_t begin_norm_axis,
                TensorMut out, std::optional<TensorMut> mean, std::optional<TensorMut> variance) {
  visit_among(FloatTypes{}, x.dtype(), [&](auto type) {
    using T = typename decltype(type)::type;
    using Real = RealFor<T>;
    const AxisSplit shape =
        plugins::split_dims(x.shape(), plugins::axis_index(begin_norm_axis, x.rank()), x.rank());
    const LayerNormRow<T> body{Parameter<T>::of(scale),
                               Parameter<T>::of(bias),
                               mean ? context.allocate<Real>(*mean) : nullptr,
                               variance ? context.allocate<Real>(*variance) : nullptr,
                               epsilon,
                               static_cast<Real>(shape.length)};
    T* result = context.allocate<T>(out);
    queue_rows(x.data<T>(), result, shape.outer, shape.length,
               vector_aligned(body.scale.data) && vector_aligned(body.bias.data), body,
               context.stream<cudaStream_t>());
  });
}

}  // namespace pd::cuda
