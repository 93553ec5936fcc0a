// The shape inference and sample calls that the families of elementwise ops share.
#pragma once

#include "ops/builtin/row.hpp"

namespace pdplug {

// The result is like the one input.
void describe_unary(const OpArguments& op);
// The result is a bool for each element of the one input.
void describe_predicate(const OpArguments& op);
// These two broadcast their inputs, which have one dtype.
void describe_binary(const OpArguments& op);
void describe_ternary(const OpArguments& op);
// The first two inputs are alike, and so is the result.
void describe_activation_grad(const OpArguments& op);

inline constexpr Samples kOnePositiveInput{"x=[3,4]>0", "x=[2048,1024]>0"};
inline constexpr Samples kTwoInputs{"x=[2,3,4] y=[4]; x=[2,3,4] y=[3,1]",
                                    "x=[2048,1024] y=[2048,1024]"};
inline constexpr Samples kPositiveSecondInput{"x=[2,3,4] y=[4]>0; x=[2,3,4] y=[3,1]>0",
                                              "x=[2048,1024] y=[2048,1024]>0"};
inline constexpr Samples kInputAndGradient{"x=[3,4] out_grad=[3,4]",
                                           "x=[2048,1024] out_grad=[2048,1024]"};
inline constexpr Samples kResultAndGradient{"out=[3,4] out_grad=[3,4]",
                                            "out=[2048,1024] out_grad=[2048,1024]"};

}  // namespace pdplug
