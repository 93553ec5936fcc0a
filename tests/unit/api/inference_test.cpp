// Shape inference alone, with unknown dims too. The shapes are NumPy's and PyTorch's.
#include <pdplug/call.hpp>
#include <pdplug/kernel_args.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sstream>

namespace {

struct Described {
  std::vector<int64_t> dims;
  pd::DataType dtype = PD_DTYPE_FLOAT32;
};

// The outputs, such as "float32 [2, 3]", or else the error.
std::string infer(const char* op, const std::vector<std::optional<Described>>& inputs,
                  pd::Span<pd::Attr> attrs = {}) try {
  std::vector<std::shared_ptr<PD_MetaTensor>> owned;
  const auto make = [&] {
    return owned.emplace_back(PD_NewMetaTensor(), PD_DeleteMetaTensor).get();
  };
  std::vector<PD_MetaTensor*> given;
  for (const auto& input : inputs) {
    given.push_back(input ? make() : nullptr);
    if (input) pd::MetaMut(given.back()).set(input->dtype, input->dims);
  }
  std::vector<PD_MetaTensor*> results(pd::checked(PD_GetOp, op)->output_count);
  std::generate(results.begin(), results.end(), make);
  pd::checked(PD_InferOp, op, given.data(), given.size(), attrs.data(), attrs.size(),
              results.data(), results.size());
  std::ostringstream text;
  for (PD_MetaTensor* result : results)
    text << (text.tellp() > 0 ? "; " : "") << pd::name_of(pd::MetaRef(result).dtype()) << " "
         << pd::MetaRef(result).shape();
  return text.str();
} catch (const pd::Error& error) {
  return error.what();
}

Described of(std::vector<int64_t> dims, pd::DataType dtype = PD_DTYPE_FLOAT32) {
  return {std::move(dims), dtype};
}

using Catch::Matchers::ContainsSubstring;

}  // namespace

TEST_CASE("matmul infers NumPy's shapes") {
  CHECK(infer("matmul", {of({2, 1, 7, 9}), of({3, 9, 5})}) == "float32 [2, 3, 7, 5]");
  CHECK(infer("matmul", {of({9, 7}), of({5, 9})}, {{"transpose_x", true}, {"transpose_y", true}}) ==
        "float32 [7, 5]");
  CHECK(infer("matmul", {of({9}), of({2, 9, 4})}) == "float32 [2, 4]");
  CHECK(infer("matmul", {of({5}), of({5})}) == "float32 []");
  CHECK(infer("matmul", {of({-1, 4, -1}), of({6, 2})}) == "float32 [-1, 4, 2]");
  CHECK_THAT(infer("matmul", {of({2, 3}), of({2, 3})}), ContainsSubstring("inner dims"));
  CHECK_THAT(infer("matmul", {of({2, 3, 3}), of({4, 3, 3})}),
             ContainsSubstring("do not broadcast"));
  CHECK_THAT(infer("matmul", {of({3}), of({})}), ContainsSubstring("'y' has the shape []"));
  CHECK_THAT(infer("matmul", {of({3}), of({3}, PD_DTYPE_FLOAT16)}),
             ContainsSubstring("'y' is float16"));
}

TEST_CASE("unknown dims pass through inference") {
  CHECK(infer("conv2d", {of({-1, 6, -1, 9}), of({4, 3, 3, 3})},
              {{"groups", 2}, {"strides", {1, 2}}, {"paddings", {0, 1}}}) ==
        "float32 [-1, 4, -1, 5]");
  CHECK(infer("pool2d", {of({2, -1, 7, -1})}, {{"kernel_size", {2, 2}}, {"adaptive", true}}) ==
        "float32 [2, -1, 2, 2]");
  CHECK(infer("reshape", {of({-1, 6})}, {{"shape", {0, 2, -1}}}) == "float32 [-1, 2, -1]");
  CHECK(infer("slice", {of({-1, 6})}, {{"axes", {0, 1}}, {"starts", {0, -4}}, {"ends", {2, 99}}}) ==
        "float32 [-1, 4]");
  CHECK(infer("where", {of({-1, 1}, PD_DTYPE_BOOL), of({3, 1}), of({-1})}) == "float32 [3, -1]");
  CHECK(infer("cumsum", {of({-1, 2})}, {{"flatten", true}}) == "float32 [-1]");
  CHECK(infer("nll_loss", {of({-1, 5}), of({7}, PD_DTYPE_INT64), std::nullopt}) ==
        "float32 []; float32 []");
}

TEST_CASE("an optional output that the arguments do not give has no dtype") {
  CHECK(infer("sgd", {of({3}), of({1}), of({3}), std::nullopt}) == "float32 [3]; undefined []");
}

TEST_CASE("arange counts without overflow") {
  CHECK(infer("arange", {}, {{"start", INT64_MIN}, {"end", INT64_MAX}, {"step", INT64_MAX}}) ==
        "int64 [3]");
  CHECK(infer("arange", {}, {{"start", INT64_MAX}, {"end", INT64_MIN}, {"step", INT64_MIN}}) ==
        "int64 [2]");
  CHECK(infer("arange", {}, {{"start", 1}, {"end", 0}, {"step", 0.25}}) == "float32 [0]");
  CHECK_THAT(infer("arange", {}, {{"start", INT64_MIN}, {"end", INT64_MAX}}),
             ContainsSubstring("overflows"));
}

TEST_CASE("reductions drop or keep their axes") {
  CHECK(infer("sum", {of({2, 3, 4})}) == "float32 []");
  CHECK(infer("sum", {of({2, 3, 4}, PD_DTYPE_BOOL)}, {{"axis", {0, -1}}}) == "int64 [3]");
  CHECK(infer("sum", {of({2, 3})}, {{"axis", 1}, {"dtype", PD_DTYPE_FLOAT64}}) == "float64 [2]");
  CHECK(infer("mean", {of({2, 3, 4})}, {{"axis", 1}, {"keepdim", true}}) == "float32 [2, 1, 4]");
  CHECK(infer("max", {of({0, 3})}, {{"axis", 1}}) == "float32 [0]");
  CHECK_THAT(infer("max", {of({0, 3})}), ContainsSubstring("no greatest element"));
  CHECK_THAT(infer("sum", {of({2, 3})}, {{"axis", {1, -1}}}), ContainsSubstring("axis 1 twice"));
  CHECK_THAT(infer("mean", {of({2}, PD_DTYPE_INT32)}), ContainsSubstring("'x' is int32"));
}

TEST_CASE("softmax, layer_norm and embedding check their arguments") {
  CHECK(infer("softmax", {of({})}) == "float32 []");
  CHECK_THAT(infer("softmax", {of({2, 3})}, {{"axis", 2}}),
             ContainsSubstring("'axis' has the axis 2"));

  const Described x = of({2, 3, 4}, PD_DTYPE_BFLOAT16);
  CHECK(infer("layer_norm", {x, of({12}), std::nullopt}) ==
        "bfloat16 [2, 3, 4]; float32 [2]; float32 [2]");
  CHECK_THAT(infer("layer_norm", {x, std::nullopt, of({4})}),
             ContainsSubstring("'bias' has the shape [4]"));
  CHECK_THAT(infer("layer_norm", {x, of({3, 4}, PD_DTYPE_FLOAT16), std::nullopt}),
             ContainsSubstring("'scale' is float16"));
  CHECK_THAT(infer("layer_norm", {of({2, 0}), std::nullopt, std::nullopt}),
             ContainsSubstring("empty dims"));

  const Described indices = of({2, 5}, PD_DTYPE_INT64);
  CHECK(infer("embedding", {indices, of({9, 4}, PD_DTYPE_FLOAT16)}) == "float16 [2, 5, 4]");
  CHECK_THAT(infer("embedding", {of({2}), of({9, 4})}),
             ContainsSubstring("expected int32 or int64"));
  CHECK_THAT(infer("embedding", {indices, of({9, 4})}, {{"padding_idx", 9}}),
             ContainsSubstring("has 9 rows"));
  CHECK_THAT(infer("embedding", {of(std::vector<int64_t>(64, 1), PD_DTYPE_INT32), of({9, 4})}),
             ContainsSubstring("would have rank 65"));
}
