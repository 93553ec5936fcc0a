#include "check/stretched_case.hpp"

#include <algorithm>
#include <set>

#include "check/ops/numbers.hpp"
#include "check/value_text.hpp"
#include "check/values.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// Each tensor lies between two guards of this size, which leaves it aligned.
constexpr int64_t kStretchedGuard = 4096;
constexpr char kStretchedGuardByte = '\xa5';
constexpr int64_t kWindowCount = 8;
constexpr int64_t kElementsInAWindow = 4096;

// Returns the axis that is stretched in a tensor of the small case, if it has one.
std::optional<size_t> stretched_axis(const Dims& shape) {
  const auto found = std::find(shape.begin(), shape.end(), kPeriod);
  return found == shape.end() ? std::nullopt : std::optional<size_t>(found - shape.begin());
}

bool is_left_out(const PreparedCase& small, const Operand& operand, LimitCase::Kind kind) {
  return kind != LimitCase::kRows && operand.is_output && !stretched_axis(operand.shape) &&
         op_info::tensor(small.op(), operand.arg).kind == PD_ARG_TYPE_OPTIONAL_TENSOR;
}

bool is_stretched(const Operand& operand, LimitCase::Kind kind) {
  const std::optional<size_t> axis = stretched_axis(operand.shape);
  return axis && (kind != LimitCase::kSpread || (*axis == 0 && operand.takes_strides));
}

}  // namespace

// How one operand lies in its storage: as `blocks` runs of `rows` rows. An operand that is not
// stretched is a single row. Sizes are in bytes.
struct StretchedCase::Layout {
  Layout(const Operand& operand, LimitCase::Kind kind, int64_t length)
      : operand(operand),
        shape(operand.shape),
        row_size(static_cast<int64_t>(operand.bytes.size())),
        pitch(row_size) {
    int64_t spacing = 1;
    if (is_stretched(operand, kind)) {
      const size_t axis = stretched_axis(shape).value_or(0);
      blocks = ops::count(shape) / ops::count(shape, axis);
      period = kPeriod;
      row_size /= blocks * period;
      if (kind == LimitCase::kSpread) spacing = length / (kPeriod - 1) + 1;
      rows = shape[axis] = kind == LimitCase::kSpread ? kPeriod : length;
      pitch = row_size * spacing;
    }
    strides = dense_strides(shape);
    if (spacing > 1) strides[0] *= spacing;
  }

  int64_t size() const { return (blocks * rows - 1) * pitch + row_size; }
  char* start() const { return static_cast<char*>(storage.view().data) + kStretchedGuard; }
  char* row_at(int64_t block, int64_t row) const { return start() + (block * rows + row) * pitch; }
  bool has_gaps() const { return pitch != row_size; }

  void write(const Driver& driver, int64_t block, Window window, std::string_view bytes) const {
    if (!has_gaps()) return driver.write(row_at(block, window.first), bytes);
    for (int64_t i = 0; i < window.rows; ++i)
      driver.write(row_at(block, window.first + i), bytes.substr(i * row_size, row_size));
  }

  std::string read(const Driver& driver, int64_t block, Window window) const {
    if (!has_gaps()) return driver.read(row_at(block, window.first), window.rows * row_size);
    std::string bytes;
    for (int64_t i = 0; i < window.rows; ++i)
      bytes += driver.read(row_at(block, window.first + i), row_size);
    return bytes;
  }

  std::optional<Finding> broken_guards(const Driver& driver) const {
    const std::string guard(kStretchedGuard, kStretchedGuardByte);
    if (driver.read(start() + size(), guard.size()) != guard)
      return Finding("bounds", "wrote past the end of " + operand.name);
    if (driver.read(start() - guard.size(), guard.size()) != guard)
      return Finding("bounds", "wrote before the start of " + operand.name);
    return std::nullopt;
  }

  const Operand& operand;
  Dims shape, strides;
  int64_t blocks = 1, rows = 1, period = 1;
  int64_t row_size;
  int64_t pitch;  // from one row to the next
  pd::Tensor storage, view;
};

bool can_stretch(const PreparedCase& small, LimitCase::Kind kind) {
  // An elementwise op's other outputs, such as adam's powers of beta, are single numbers.
  if (kind == LimitCase::kLookup ||
      (small.op().tier != 0 && (small.op().flags & PD_OP_ELEMENTWISE)))
    return true;
  bool has_rows = false;
  for (const Operand& operand : small.operands()) {
    if (!operand.is_output || is_left_out(small, operand, kind)) continue;
    if (!stretched_axis(operand.shape)) return false;
    has_rows = true;
  }
  return has_rows;
}

int64_t widest_row(const PreparedCase& small, LimitCase::Kind kind) {
  int64_t widest = 0;
  for (const Operand& operand : small.operands()) {
    if (is_stretched(operand, kind)) widest = std::max(widest, ops::count(operand.shape) / kPeriod);
  }
  return widest;
}

StretchedCase::StretchedCase(const PreparedCase& small, LimitCase::Kind kind, int64_t rows)
    : small_(small), kind_(kind), rows_(rows) {
  const int64_t width = std::max<int64_t>(widest_row(small, kind), 1);
  const int64_t periods = kElementsInAWindow / (kPeriod * width) + 1;
  const int64_t last = rows / kPeriod - periods;
  if (kind == LimitCase::kRows || last < 2 * kWindowCount * periods) {
    windows_ = {{0, rows}};
    return;
  }
  for (int64_t i = 0; i < kWindowCount; ++i)
    windows_.push_back({last * i / (kWindowCount - 1) * kPeriod, periods * kPeriod});
  windows_.back().rows = rows - windows_.back().first;
}

// An op with no inputs has its shape as an attribute.
std::vector<Attribute> StretchedCase::attributes() const {
  std::vector<Attribute> attrs = small_.test().attrs;
  for (Attribute& attr : attrs) {
    if (attr.name == "shape" && small_.op().input_count == 0)
      attr.text = ops::text_of(Layout(small_.operands().back(), kind_, rows_).shape);
  }
  return attrs;
}

// Moves each index to the same row of the period in one of the windows, the last one first.
std::string StretchedCase::with_far_indices(const Operand& indices) const {
  Array array{indices.dtype, indices.shape, decoded(indices.bytes, indices.dtype)};
  for (size_t i = 0; i < array.values.size(); ++i)
    array.values[i].real += windows_[windows_.size() - 1 - i % windows_.size()].first;
  return encoded(array);
}

std::string StretchedCase::input_text() const {
  Case shown = small_.test();
  shown.attrs = attributes();
  std::string strides;
  auto operand = small_.operands().begin();
  for (Argument& argument : shown.inputs) {
    for (Array& array : argument) {
      if (kind_ == LimitCase::kLookup && !is_stretched(*operand, kind_))
        array.values = decoded(with_far_indices(*operand), array.dtype);
      array.shape = Layout(*operand++, kind_, rows_).shape;
    }
  }
  for (const Operand& each : small_.operands()) {
    if (const Layout layout(each, kind_, rows_); layout.has_gaps())
      strides += "\nstrides of " + each.name + ": " + dims_text(layout.strides);
  }
  return call_text(small_.op(), shown) + strides;
}

int64_t StretchedCase::bytes() const {
  int64_t total = 0;
  for (const Operand& operand : small_.operands()) total += Layout(operand, kind_, rows_).size();
  return total;
}

void StretchedCase::upload(const Layout& layout, const Driver& driver) const {
  const std::string guard(kStretchedGuard, kStretchedGuardByte);
  driver.write(layout.start() - guard.size(), guard);
  driver.write(layout.start() + layout.size(), guard);
  const Operand& operand = layout.operand;
  if (kind_ == LimitCase::kLookup && layout.period == 1 && !operand.is_output)
    return driver.write(layout.start(), with_far_indices(operand));

  // Junk would be an error in an index or a divisor, and might be one in a plugin's own op. Such
  // an input is written whole, in pieces of a few megabytes.
  const PD_OpInfo& op = small_.op();
  const bool may_be_refused =
      op.tier == 0 ||
      (ops::is_integer(operand.dtype) && kind_ != LimitCase::kLookup &&
       (operand.dtype != small_.dtype() ||
        ((op.flags & PD_OP_ELEMENTWISE) && !value_faults_for(op, operand.dtype).empty())));
  const int64_t period_size = layout.period * layout.row_size;
  std::vector<Window> windows = windows_;
  if (layout.rows == layout.period || (may_be_refused && !operand.is_output)) {
    windows.clear();
    const int64_t step = ((int64_t{1} << 22U) / (period_size + 1) + 1) * kPeriod;
    for (int64_t row = 0; row < layout.rows; row += step)
      windows.push_back({row, std::min(step, layout.rows - row)});
  }
  const int64_t most_rows = std::max(windows.front().rows, windows.back().rows);
  for (int64_t block = 0; block < layout.blocks; ++block) {
    const std::string bytes =
        common::tiled(std::string_view(operand.bytes).substr(block * period_size, period_size),
                      most_rows * layout.row_size);
    for (const Window& window : windows)
      layout.write(driver, block, window,
                   std::string_view(bytes).substr(0, window.rows * layout.row_size));
  }
}

// Gathers each period into the shape of the small case's result, and compares it as that. Nearly
// all periods have the same bytes as an earlier one, and need no comparing.
std::optional<Finding> StretchedCase::compare_periods(const Layout& layout, const Driver& driver) {
  constexpr size_t kMostRemembered = 256;
  std::set<std::string> passed;
  std::string period = layout.operand.bytes;
  const std::vector<Window> whole{{0, layout.rows}};
  for (const Window& window : layout.rows == layout.period ? whole : windows_) {
    std::vector<std::string> blocks(layout.blocks);
    for (int64_t block = 0; block < layout.blocks; ++block)
      blocks[block] = layout.read(driver, block, window);
    for (int64_t row = 0; row < window.rows; row += layout.period) {
      // The last period may be cut short. The rest of it then stays as the one before left it.
      for (int64_t block = 0; block < layout.blocks; ++block) {
        blocks[block].copy(&period[block * layout.period * layout.row_size],
                           layout.period * layout.row_size, row * layout.row_size);
      }
      if (passed.count(period)) continue;
      MismatchStats mismatches;
      if (std::optional<Finding> finding = compare(small_, layout.operand, period, mismatches)) {
        first_wrong_row_ = window.first + row;
        if (finding->kind == kUnwritten)
          finding->fault = "leaves part of " + layout.operand.name + " unwritten";
        if (first_wrong_row_ > 0) {
          finding->add_detail("These positions count from " + std::to_string(first_wrong_row_) +
                              " along the long dim.");
        }
        return finding;
      }
      if (passed.size() < kMostRemembered) passed.insert(period);
    }
  }
  return std::nullopt;
}

std::optional<Finding> StretchedCase::run(const DeviceAndStream& device) {
  const Driver& driver = device.driver;
  const pd::StreamScope scope(device.stream);
  std::vector<Layout> layouts;
  layouts.reserve(small_.operands().size());
  KernelCall call(small_.kernel(), small_.dtype(), attributes());
  for (const Operand& operand : small_.operands()) {
    if (is_left_out(small_, operand, kind_)) continue;
    Layout& layout = layouts.emplace_back(operand, kind_, rows_);
    const auto element_size = static_cast<int64_t>(PD_DataTypeGetSize(operand.dtype));
    layout.storage = pd::Tensor(driver.place(), operand.dtype,
                                {(layout.size() + 2 * kStretchedGuard) / element_size});
    layout.view = layout.storage.as_strided(layout.shape, layout.strides, kStretchedGuard);
    call.add(operand.arg, layout.view);
  }
  if (driver.allocates_on_streams()) device.stream.synchronize();
  for (const Layout& layout : layouts) upload(layout, driver);
  call.bind(driver.place());
  call.call();
  device.stream.synchronize();

  for (const Layout& layout : layouts) {
    if (std::optional<Finding> finding = layout.broken_guards(driver)) return finding;
  }
  for (const Layout& layout : layouts) {
    const Operand& operand = layout.operand;
    if (!operand.is_output && !(operand.is_written && small_.has_reference())) continue;
    if (std::optional<Finding> finding = compare_periods(layout, driver)) return finding;
  }
  return std::nullopt;
}

}  // namespace check
