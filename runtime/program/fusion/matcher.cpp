#include "program/fusion/matcher.hpp"

#include <cmath>

#include "ops/builtin/arguments.hpp"
#include "program/fusion/views.hpp"

namespace pdplug {
namespace {

using Kind = Term::Kind;

// These bound the search from one node, whatever a pattern or a program is like.
constexpr int kMostSteps = 20'000;
constexpr int kMostCopiesInRow = 4;

// Tries every way to match, by backtracking. Each function that changes the state calls search()
// for the pairings that are left, and then puts the state back.
class Matcher {
 public:
  Matcher(const Pattern& pattern, size_t root, const Tensor& result, const Dataflow& flow,
          Outline& outline, Device& device, std::optional<Match>& best)
      : pattern_(pattern),
        root_(root),
        result_(result),
        flow_(flow),
        outline_(outline),
        device_(device),
        best_(best) {}

  void run() {
    bindings_.resize(pattern_.variable_count());
    match(pattern_.source(), {Value{result_, root_ + 1}, {}});
  }

 private:
  void search() {
    if (pending_.empty()) return consider();
    const Pairing next = pending_.back();
    pending_.pop_back();
    match(*next.term, next.subject);
    pending_.push_back(next);
  }

  void match(const Term& term, const Subject& subject) {
    if (++steps_ > kMostSteps) return;
    switch (term.kind) {
      case Kind::kChoice:
        for (const Term* choice : term.operands) match(*choice, subject);
        return;
      case Kind::kNumber:
      case Kind::kNumberVariable:
        return match_number(term, subject);
      case Kind::kNone:
        if (!subject.value && !subject.number) search();
        return;
      default:
        break;
    }
    if (!subject.value) {
      if (term.kind == Kind::kTensorVariable && !subject.number)
        bind_tensor(term.variable, subject);
      return;
    }
    if (!outline_.may_match(term, subject.value->view, subject.value->time)) return;
    const size_t copy_count = copies_.size();
    match_tensor(term, before_copies(*subject.value, term.kind == Kind::kCall),
                 subject.is_rounded_next);
    copies_.resize(copy_count);
  }

  // Goes back through copies that keep the dtype. Unless a call must be reached, it stops at one
  // that has several readers, which would stay anyway.
  Value before_copies(Value value, bool must_reach_call) {
    for (int count = 0; count < kMostCopiesInRow; ++count) {
      const std::optional<Value> source = flow_.source_of(value);
      if (!source || source->view.dtype() != value.view.dtype()) break;
      if (!must_reach_call &&
          !(flow_.has_one_reader(source->time) && flow_.lasts_until(*source, root_)))
        break;
      copies_.push_back(source->time);
      value = *source;
    }
    return value;
  }

  void match_tensor(const Term& term, const Value& value, bool is_rounded_next) {
    const auto match_view = [&](const std::optional<Tensor>& view) {
      if (view) match(*term.operands[0], {Value{*view, value.time}, {}, is_rounded_next});
    };
    switch (term.kind) {
      case Kind::kCall:
        return match_call(term, value);
      case Kind::kTensorVariable:
        // An input that the program rounds must reach the replacement rounded.
        if (!is_rounded_next) bind_tensor(term.variable, {value, {}});
        return;
      case Kind::kMaybeCast:
        if (!is_rounded_next) match_cast(*term.operands[0], value);
        return match_view(value.view);
      case Kind::kTransposed:
        if (value.view.rank() >= 2) match_view(transposed(value.view));
        return;
      case Kind::kFirstHalf:
      case Kind::kSecondHalf:
        return match_view(whole_of(value.view, term.kind == Kind::kFirstHalf ? 0 : 1));
      case Kind::kEqualHalves:
        if (flow_.has_equal_halves(value)) match_view(half_of(value.view, 0));
        return;
      case Kind::kRepeatedHeads:
        if (!is_rounded_next) match_repeated_heads(*term.operands[0], value);
        return;
      default:
        return;
    }
  }

  void match_call(const Term& term, const Value& value) {
    const std::optional<size_t> writer = flow_.writer_of(value);
    const auto pairings = writer ? pair_operands(term, value.view, *writer, flow_) : std::nullopt;
    if (!pairings) return;
    std::vector<size_t> bound;
    if (match_attrs(term, flow_[*writer], bound)) {
      const size_t pending_count = pending_.size();
      calls_.push_back(*writer);
      pending_.insert(pending_.end(), pairings->rbegin(), pairings->rend());
      search();
      if (is_commutative(*term.op)) {
        std::swap(pending_.end()[-1].subject, pending_.end()[-2].subject);
        search();
      }
      pending_.resize(pending_count);
      calls_.pop_back();
    }
    for (const size_t variable : bound) bindings_[variable].attr.reset();
  }

  // Adds the variables that it binds to `bound`.
  bool match_attrs(const Term& term, const Node& node, std::vector<size_t>& bound) {
    for (size_t i = 0; i < term.attrs.size(); ++i) {
      const AttrTerm& wanted = term.attrs[i];
      if (wanted.is_any()) continue;
      if (wanted.value) {
        if (!has_attr(node, i, *wanted.value)) return false;
        continue;
      }
      std::optional<Attr>& known = bindings_[wanted.variables[0]].attr;
      if (known && !is_same_attr(*known, node.call().attrs[i])) return false;
      if (known) continue;
      known = node.call().attrs[i];
      bound.push_back(wanted.variables[0]);
    }
    return true;
  }

  void match_number(const Term& term, const Subject& subject) {
    const std::optional<Number> number =
        subject.value ? flow_.number_in(*subject.value) : subject.number;
    if (!number || subject.is_rounded_next) return;
    if (term.kind == Kind::kNumber) {
      if (number->stands_for(term.number)) search();
      return;
    }
    // An attribute of 0 often has a meaning of its own, as the scale of `attention` does.
    if (!std::isnormal(number->as_operand())) return;
    const Attr attr = real_attr(PD_ARG_TYPE_FLOAT64, number->as_operand());
    std::optional<Attr>& known = bindings_[term.variable].attr;
    if (known && !is_same_attr(*known, attr)) return;
    const std::optional<Attr> before = std::exchange(known, attr);
    search();
    known = before;
  }

  // Each use must see the values that the replacement will, so all of them see the same.
  void bind_tensor(size_t variable, const Subject& subject) {
    std::optional<Subject>& known = bindings_[variable].tensor;
    if (known && (known->value.has_value() != subject.value.has_value() ||
                  (subject.value && !is_same_view(known->value->view, subject.value->view))))
      return;
    if (subject.value && !flow_.lasts_until(*subject.value, root_)) return;
    const bool is_new = !known;
    if (is_new) known = subject;
    search();
    if (is_new) known.reset();
  }

  // A 16-bit op computes in float32 and rounds once, so it may absorb casts between the two. Any
  // other cast rounds on purpose, or asks for more digits than the op has.
  void match_cast(const Term& operand, const Value& value) {
    const PD_DataType narrow = result_.dtype(), wide = widened(narrow);
    const std::optional<Value> source = flow_.source_of(value);
    if (!source || narrow == wide) return;
    const std::pair cast(source->view.dtype(), value.view.dtype());
    if (cast != std::pair(narrow, wide) && cast != std::pair(wide, narrow)) return;
    copies_.push_back(source->time);
    match(operand, {source, {}, cast.second == narrow});
    copies_.pop_back();
  }

  void match_repeated_heads(const Term& operand, const Value& value) {
    const size_t rank = value.view.rank();
    const int64_t heads = rank < 3 ? 0 : value.view.dims()[rank - 3];
    if (heads < 2) return;
    const auto match_runs = [&](const Value& runs) {
      if (runs.view.strides()[rank - 2] == 0)
        match(operand, {Value{first_of_each_run(runs.view), runs.time}, {}});
    };
    match_runs({heads_in_runs(value.view, heads), value.time});
    const std::optional<size_t> writer = flow_.writer_of(value);
    if (!writer || !flow_[*writer].is_copy) return;
    // The copy's source is broadcast along the dim that counts the repeats.
    const Tensor& copied = flow_[*writer].inputs[0].tensors[0];
    for (size_t i = 0; i < copied.rank() && copied.dtype() == value.view.dtype(); ++i) {
      const int64_t run = copied.dims()[i];
      if (run < 2 || copied.strides()[i] != 0 || heads % run != 0) continue;
      copies_.push_back(*writer);
      if (const auto runs = flow_.source_of({heads_in_runs(value.view, run), value.time}))
        match_runs(*runs);
      copies_.pop_back();
    }
  }

  // Every term has matched.
  void consider() {
    Match match{{root_}, calls_, {}};
    match.visited.insert(match.visited.end(), copies_.begin(), copies_.end());
    std::sort(match.visited.begin(), match.visited.end(), std::greater());
    match.visited.erase(std::unique(match.visited.begin(), match.visited.end()),
                        match.visited.end());
    if (best_ && match.visited.size() <= best_->replaced.size()) return;
    for (const size_t index : match.visited) {
      const bool is_needless = is_needless_without(index, match.replaced);
      if (!is_needless && (index == root_ || std::count(calls_.begin(), calls_.end(), index)))
        return;
      if (is_needless && index != root_) match.replaced.push_back(index);
    }
    if ((best_ && match.replaced.size() <= best_->replaced.size()) || !has_sound_inputs(match))
      return;
    std::optional<Nodes> replacement = make_replacement(pattern_, bindings_, result_, device_);
    if (!replacement) return;
    match.replacement = std::move(*replacement);
    best_ = std::move(match);
  }

  // The replacement writes the root's first output, so that one does not count.
  bool is_needless_without(size_t index, const std::vector<size_t>& readers) const {
    bool is_needless = true;
    flow_[index].for_each_written([&](const Tensor& written) {
      if (&written != &result_of(flow_[root_]))
        is_needless &= flow_.is_seen_only_by(index, written, readers);
    });
    return is_needless;
  }

  // An input must not be a value in between, which would no longer be computed.
  bool has_sound_inputs(const Match& match) const {
    bool is_sound = true;
    for (const Binding& binding : bindings_) {
      if (!binding.tensor || !binding.tensor->value) continue;
      const Storage* input = binding.tensor->value->view.storage();
      for (size_t i = 1; i < match.replaced.size(); ++i) {
        flow_[match.replaced[i]].for_each_written(
            [&](const Tensor& written) { is_sound &= written.storage() != input; });
      }
    }
    return is_sound;
  }

  const Pattern& pattern_;
  const size_t root_;
  const Tensor& result_;
  const Dataflow& flow_;
  Outline& outline_;
  Device& device_;
  std::optional<Match>& best_;

  std::vector<Pairing> pending_;  // the last is matched first
  std::vector<Binding> bindings_;
  std::vector<size_t> calls_;   // the nodes that calls have matched
  std::vector<size_t> copies_;  // the copies and casts that lie between them
  int steps_ = 0;
};

}  // namespace

void find_larger_match(const Pattern& pattern, size_t root, const Tensor& result,
                       const Dataflow& flow, Outline& outline, Device& device,
                       std::optional<Match>& best) {
  if (outline.may_match(pattern.source(), result, root + 1))
    Matcher(pattern, root, result, flow, outline, device, best).run();
}

}  // namespace pdplug
