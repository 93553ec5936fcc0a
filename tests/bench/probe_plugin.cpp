// The probe as a pdplug plugin, written as a vendor would write it.
#include <pdplug/plugin.hpp>

#include "probe.hpp"

namespace {

void probe(pd::Context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  probe_body(x.data<float>(), x.shape().data(), y.data<float>(), y.shape().data(),
             out.mutable_data<float>(), out.shape().data());
}

void describe(pd::MetaRef x, pd::MetaRef, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }

void init(pd::Plugin& plugin) {
  plugin.op("probe(Tensor x, Tensor y) -> (Tensor out)");
  plugin.kernel<probe, float>("probe");
  // For a program, whose calls make their own outputs.
  plugin.op<describe>("inferred_probe(Tensor x, Tensor y) -> (Tensor out)");
  plugin.kernel<probe, float>("inferred_probe");
}

}  // namespace

PD_CPP_PLUGIN("probe", "1.0", init);
