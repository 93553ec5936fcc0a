// MatMulNBits and GatherBlockQuantized, whose weights have a scale for each block of a row. The
// weights stay packed on the device.
#include "ops/quantization.hpp"

namespace pd::onnx {
namespace {

// The zero point of weights that have none.
int middle_level(int64_t bits) { return 1 << (bits - 1); }

bool is_block_size(int64_t size) { return size >= 16 && (size & (size - 1)) == 0; }

// The weights of a MatMulNBits node. Each output has a row, which is padded to whole blocks.
struct WeightRows {
  explicit WeightRows(const Node& node)
      : outputs(node.integer("N")),
        depth(node.integer("K")),
        bits(node.integer("bits", 4)),
        block_size(node.integer("block_size")) {}

  int64_t blocks() const { return block_count(depth, block_size); }

  int64_t outputs, depth, bits, block_size;
};

const char* check_mat_mul_n_bits(const Node& node) {
  const WeightRows rows(node);
  if (rows.bits != 4 && rows.bits != 8) return "its weights have neither 4 nor 8 bits";
  if (node.has_input(4)) return "'g_idx' is not supported";
  if (!is_block_size(rows.block_size) || rows.outputs < 1 || rows.depth < 1)
    return "'K', 'N' or 'block_size' is out of range";
  for (const size_t i : {1, 2, 3}) {
    if (node.has_input(i) && !node.input(i).is_constant) return "its weights are not constants";
  }
  // This divides, since a product of the attributes could overflow.
  const auto has_rows_of = [&](size_t input, int64_t count, int64_t each = 1) {
    const int64_t size = node.input(input).constant.size();
    return size % rows.outputs == 0 && size / rows.outputs % each == 0 &&
           size / rows.outputs / each == count;
  };
  const int64_t per_byte = 8 / rows.bits;
  bool fits = has_rows_of(1, rows.blocks(), rows.block_size / per_byte);
  fits = fits && has_rows_of(2, rows.blocks());
  if (node.has_input(3)) {
    const bool is_packed = node.input(3).dtype == PD_DTYPE_UINT8;
    fits = fits && has_rows_of(3, block_count(rows.blocks(), is_packed ? per_byte : 1));
  }
  return fits ? nullptr : "the sizes of its weights do not match 'K', 'N' and 'block_size'";
}

// quantized_linear counts levels from the middle one, and adds an offset in place of a zero point.
// Its 4-bit weights are already laid out as these are.
void prepare_mat_mul_n_bits(const Node& node, std::vector<Value>& constants) {
  const WeightRows rows(node);
  if (rows.bits == 8) constants[1] = (constants[1] + middle_level(8)).bits_as(PD_DTYPE_INT8);
  if (!node.has_input(3)) return;
  Value zero_points = constants[3].reshape({rows.outputs, -1});
  if (zero_points.dtype() == PD_DTYPE_UINT8)
    zero_points = unpacked(zero_points, rows.bits).slice(1, 0, rows.blocks());
  constants[3] = (middle_level(rows.bits) - zero_points.to(PD_DTYPE_FLOAT32)) *
                 widened(constants[2]).reshape(zero_points.shape());
}

// `accuracy_level` allows the input to be rounded, which is never done here.
Results mat_mul_n_bits(const Operands& in) {
  const WeightRows rows(in.node);
  Value x = in[0];
  require(x.rank() > 0 && x.dim(-1) == rows.depth, "the input has the shape ", x.shape(),
          ", but 'K' is ", rows.depth);
  if (const int64_t padding = rows.blocks() * rows.block_size - rows.depth) {
    Dims dims = x.shape().to_vector();
    dims.back() = padding;
    x = concat({x, full(in.place, x.dtype(), dims, 0)}, -1);
  }
  const auto by_row = [&](size_t input) { return in[input].reshape({rows.outputs, -1}); };
  return {call("quantized_linear", {x, by_row(1), by_row(2), by_row(3), in[5]},
               {{"group_size", rows.block_size}})};
}

const char* check_gather(const Node& node) {
  const TensorInfo& table = node.input(0);
  if (!table.shape || table.shape->size() < 2) return "its table is not known to have rows";
  const size_t rank = table.shape->size();
  if (checked_axis(node.integer("gather_axis", 0), rank) != 0 ||
      checked_axis(node.integer("quantize_axis", 1), rank) != static_cast<int64_t>(rank) - 1)
    return "it must gather along the first axis, and have blocks along the last";
  const int64_t bits = node.integer("bits", 4);
  if (bits != 4 && (table.is_4_bit || (bits != 2 && bits != 8))) return "'bits' is out of range";
  if (!is_block_size(node.integer("block_size", 128))) return "'block_size' is out of range";
  if (table.is_4_bit && table.shape->back() % 2 != 0) return "its rows are not whole bytes";
  return nullptr;
}

// A table of ONNX's 4-bit types becomes one of uint8, the op's other form. Its zero points are
// unpacked, since their rows need not be whole bytes.
void prepare_gather(const Node& node, std::vector<Value>& constants) {
  const TensorInfo& table = node.input(0);
  if (!table.is_4_bit) return;
  const bool is_signed = table.dtype == PD_DTYPE_INT8;
  Dims dims = table.shape.value_or(Dims{0});
  dims.back() /= 2;
  // Flipping the sign bit adds 8.
  if (is_signed) constants[0] = binary("bitwise_xor", constants[0], 0x88);
  constants[0] = constants[0].reshape(dims);
  constants.resize(4);
  const int shift = is_signed ? middle_level(4) : 0;
  constants[3] = node.has_input(3) ? (unpacked(node.input(3)) + shift).bits_as(PD_DTYPE_UINT8)
                                   : full(Place::host(), PD_DTYPE_UINT8, {}, shift);
}

Results gather_block_quantized(const Operands& in) {
  const int64_t bits = in.node.integer("bits", 4), block_size = in.node.integer("block_size", 128);
  const Value table = in[0], scales = in[2];
  const int64_t row_count = table.dim(0);
  Dims dims = table.shape().to_vector();
  dims.back() *= 8 / bits;
  Dims shape = in[1].shape().to_vector();
  shape.insert(shape.end(), dims.begin() + 1, dims.end());
  const int64_t blocks = dims.back() = block_count(dims.back(), block_size);
  require(scales.shape() == Shape(dims), "the scales have the shape ", scales.shape(),
          ", but the table needs ", Shape(dims));
  const int64_t zero_point_bits = in[3] && in.node.input(3).is_prepared ? 8 : bits;
  const bool shares_zero_point = !in[3] || (in.node.input(3).is_prepared && in[3].rank() == 0);
  dims.back() = block_count(blocks, 8 / zero_point_bits);
  if (!shares_zero_point) {
    require(in[3].shape() == Shape(dims), "the zero points have the shape ", in[3].shape(),
            ", but the table needs ", Shape(dims));
  }
  if (table.size() == 0 || in[1].size() == 0) return {full(in.place, scales.dtype(), shape, 0)};

  // Unlike Gather, this op gives zeros for an index that is out of range.
  const Value indices = in[1].reshape({-1}).to(PD_DTYPE_INT64);
  const Value nearest = call("clip", {indices}, {{"min", -row_count}, {"max", row_count - 1}});
  const auto rows_of = [&](const Value& all) { return call("index_select", {all, nearest}); };
  Dims column(table.rank(), 1);
  column[0] = indices.size();
  Quantization rows{unpacked(rows_of(table), bits),
                    where((nearest == indices).reshape(column), rows_of(scales), 0), in[3]};
  if (!in[3]) rows.zero_point = constant(table, middle_level(bits));
  rows.zero_point = shares_zero_point
                        ? rows.zero_point.expand(rows.scale.shape())
                        : unpacked(rows_of(in[3]), zero_point_bits).slice(-1, 0, blocks);
  const auto last_axis = static_cast<int64_t>(table.rank()) - 1;
  return {dequantized(in_blocks(rows, last_axis, block_size)).reshape(shape)};
}

}  // namespace

void add_packed_weight_rows(Table& table) {
  table.add("com.microsoft.MatMulNBits", 1, mat_mul_n_bits)
      .knows(6, "K N bits block_size accuracy_level")
      .only_if(check_mat_mul_n_bits)
      .prepare(prepare_mat_mul_n_bits);
  table.add("com.microsoft.GatherBlockQuantized", 1, gather_block_quantized)
      .knows(4, "bits block_size gather_axis quantize_axis")
      .takes_4_bits({0, 3})
      .only_if(check_gather)
      .prepare(prepare_gather);
}

}  // namespace pd::onnx
