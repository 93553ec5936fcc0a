//   pattern   = {name "=" choice ";"} choice "->" call
//   choice    = term {"|" term}
//   term      = call | word "(" choice ")" | "[" choice {"," choice} "]" | name | "$" name | number
//   call      = op "(" [argument {"," argument}] ")"
//   argument  = choice | name "=" (literal | "_" | "$" name {"*" "$" name})
#include "program/fusion/pattern.hpp"

#include <charconv>
#include <limits>

#include "program/fusion/scanner.hpp"

namespace pdplug {
namespace {

using Kind = Term::Kind;

// The parser and the matcher recurse, so these bound their stacks.
constexpr int kMostDepth = 32;
constexpr int kMostTerms = 1000;  // counting a named term each time that it is used

constexpr std::pair<std::string_view, Kind> kWords[] = {
    {"maybe_cast", Kind::kMaybeCast},     {"transposed", Kind::kTransposed},
    {"first_half", Kind::kFirstHalf},     {"second_half", Kind::kSecondHalf},
    {"equal_halves", Kind::kEqualHalves}, {"repeated_heads", Kind::kRepeatedHeads},
    {"compact", Kind::kCompact}};

bool is_real(ArgKind kind) {
  return kind == PD_ARG_TYPE_FLOAT32 || kind == PD_ARG_TYPE_FLOAT64 || kind == PD_ARG_TYPE_SCALAR;
}

bool always_ends_in_call(const Term& term) {
  if (term.kind != Kind::kChoice && term.kind != Kind::kMaybeCast) return term.kind == Kind::kCall;
  return std::all_of(term.operands.begin(), term.operands.end(),
                     [](const Term* operand) { return always_ends_in_call(*operand); });
}

class Parser {
 public:
  Parser(std::string_view text, const Pattern::FindOp& find_op, std::deque<Term>& terms)
      : text_(text), find_op_(find_op), terms_(terms) {}

  const Term* source() {
    for (size_t start = text_.position();; start = text_.position()) {
      const std::string_view name = text_.take_label();
      term_count_ = 0;
      const Term* term = choice();
      if (name.empty()) {
        if (!always_ends_in_call(*term)) text_.refuse(start, "a pattern must be a call of an op");
        text_.expect("->");
        return term;
      }
      if (find(named_, name) || find(variables_, name))
        text_.refuse(start, "the name ", quote(name), " is in use already");
      named_.push_back({name, start, term, term_count_});
      text_.expect(";");
    }
  }

  const Term* replacement() {
    for (const Named& named : named_) {
      if (!named.is_used) text_.refuse(named.position, quote(named.name), " is never used");
    }
    is_in_replacement_ = true;
    const size_t start = text_.position();
    const Term* call = term();
    if (call->kind != Kind::kCall) text_.refuse(start, "the replacement must be a call of an op");
    if (!text_.rest().empty()) text_.refuse_next("the end");
    for (const Variable& variable : variables_) {
      if (!variable.is_passed_on && variable.kind == PD_ARG_TYPE_TENSOR)
        text_.refuse(variable.position, "the replacement does not use ", quote(variable.name));
    }
    return call;
  }

  size_t variable_count() const { return variables_.size(); }

 private:
  struct Named {
    std::string_view name;
    size_t position;
    const Term* term;
    int term_count;
    bool is_used = false;
  };
  struct Variable {
    std::string_view name;  // with its "$", if it has one
    size_t position;
    ArgKind kind;
    bool is_passed_on = false;
  };

  template <class Item>
  static Item* find(std::vector<Item>& items, std::string_view name) {
    const auto found =
        std::find_if(items.begin(), items.end(), [&](auto& item) { return item.name == name; });
    return found == items.end() ? nullptr : &*found;
  }

  void count_terms(int count) {
    term_count_ += count;
    if (term_count_ > kMostTerms)
      text_.refuse(text_.position(), "the pattern has more than ", kMostTerms, " terms");
  }

  Term* add(Kind kind, std::vector<const Term*> operands = {}) {
    count_terms(1);
    Term& term = terms_.emplace_back();
    term.kind = kind;
    term.operands = std::move(operands);
    return &term;
  }

  void refuse_in_replacement(size_t start, std::string_view what) const {
    if (is_in_replacement_) text_.refuse(start, what, " cannot be in the replacement");
  }

  const Term* choice() {
    const size_t start = text_.position();
    if (++depth_ > kMostDepth)
      text_.refuse(start, "terms are nested more than ", kMostDepth, " deep");
    const Term* first = term();
    Term* all = nullptr;
    while (text_.take("|")) {
      refuse_in_replacement(start, "a choice");
      if (!all) all = add(Kind::kChoice, {first});
      all->operands.push_back(term());
    }
    --depth_;
    return all ? all : first;
  }

  const Term* term() {
    const size_t start = text_.position();
    if (starts_with(text_.rest(), "$")) {
      refuse_in_replacement(start, "a number in place of a tensor");
      Term* number = add(Kind::kNumberVariable);
      number->variable = attr_variable(PD_ARG_TYPE_FLOAT64);
      return number;
    }
    const std::string_view name = text_.take_name();
    if (name.empty() || name == "inf") return number(start, !name.empty());
    if (text_.take("(")) return word_or_call(name, start);
    if (name == "none") return add(Kind::kNone);
    if (Named* named = find(named_, name)) {
      refuse_in_replacement(start, "a named term");
      count_terms(named->term_count);
      named->is_used = true;
      return named->term;
    }
    Term* tensor = add(Kind::kTensorVariable);
    tensor->variable = variable(name, start, PD_ARG_TYPE_TENSOR);
    return tensor;
  }

  const Term* number(size_t start, bool is_infinite) {
    Term* term = add(Kind::kNumber);
    term->number = std::numeric_limits<double>::infinity();
    if (!is_infinite) {
      const std::string_view rest = text_.rest();
      const auto [end, error] =
          std::from_chars(rest.data(), rest.data() + rest.size(), term->number);
      if (error != std::errc()) text_.refuse_next("a call, a variable or a number");
      text_.skip(end - rest.data());
    }
    refuse_in_replacement(start, "a number in place of a tensor");
    return term;
  }

  size_t variable(std::string_view name, size_t start, ArgKind kind) {
    Variable* known = find(variables_, name);
    if (!known && is_in_replacement_)
      text_.refuse(start, "there is no variable ", quote(name), " before the '->'");
    if (!known) known = &variables_.emplace_back(Variable{name, start, kind});
    if (known->kind != kind && !(is_real(kind) && is_real(known->kind)))
      text_.refuse(start, quote(name), " is of the kind ", kind_name(known->kind), ", not ",
                   kind_name(kind));
    known->is_passed_on = is_in_replacement_;
    return known - variables_.data();
  }

  size_t attr_variable(ArgKind kind) {
    const size_t start = text_.position();
    const char* const sign = text_.rest().data();
    text_.expect("$");
    const std::string_view name = text_.take_name();
    if (name.empty() || name.data() != sign + 1) text_.refuse(start, "expected a name after '$'");
    return variable({sign, name.size() + 1}, start, kind);
  }

  const Term* word_or_call(std::string_view name, size_t start) {
    for (const auto& [word, kind] : kWords) {
      if (name != word) continue;
      if (kind != Kind::kCompact) refuse_in_replacement(start, quote(word));
      if (kind == Kind::kCompact && !is_in_replacement_)
        text_.refuse(start, "'compact' can only be in the replacement");
      const Term* term = add(kind, {choice()});
      text_.expect(")");
      return term;
    }
    const Schema& op = text_.at(start, [&]() -> auto& { return find_op_(std::string(name)); });
    check_usable(op, start);
    return call(op, start);
  }

  void check_usable(const Schema& op, size_t start) const {
    const auto refuse_if = [&](bool is_so, const char* reason) {
      if (is_so)
        text_.refuse(start, quote(op.name), " cannot be in a pattern, because it ", reason);
    };
    refuse_if(op.has(Schema::kMovesData), "is recorded as a copy; see 'maybe_cast'");
    refuse_if(op.outputs.empty(), "has no output");
    for (const Argument& output : op.outputs) refuse_if(output.is_list(), "gives a list");
    for (const Argument& input : op.inputs) refuse_if(input.is_written, "changes an input");
  }

  const Term* input(const Argument& declared) {
    if (!declared.is_list()) return choice();
    if (declared.is_optional() && text_.take("none")) return add(Kind::kNone);
    text_.expect("[");
    Term* list = add(Kind::kList, {choice()});
    while (text_.take(",")) list->operands.push_back(choice());
    text_.expect("]");
    return list;
  }

  const Term* call(const Schema& op, size_t start) {
    Term& term = *add(Kind::kCall);
    term.op = &op;
    term.attrs.resize(op.attrs.size());
    std::vector<bool> is_given(op.attrs.size());
    Signature literals;  // has each literal as the default of its attribute
    for (bool is_first = true; !text_.take(")"); is_first = false) {
      if (!is_first && !text_.take(",")) text_.refuse_next("',' or ')'");
      const size_t position = text_.position();
      if (const std::string_view name = text_.take_label(); !name.empty()) {
        const size_t index = attr_index(op, name, position);
        if (is_given[index]) text_.refuse(position, quote(name), " is given twice");
        is_given[index] = true;
        attr(term, index, literals);
      } else if (term.operands.size() < op.inputs.size()) {
        term.operands.push_back(input(op.inputs[term.operands.size()]));
      } else {
        text_.refuse(position, "too many inputs for ", op.text());
      }
    }
    for (size_t i = term.operands.size(); i < op.inputs.size(); ++i) {
      if (!op.inputs[i].is_optional())
        text_.refuse(start, quote(op.name), " needs the input ", quote(op.inputs[i].name));
      term.operands.push_back(add(Kind::kNone));
    }
    term.literals = convert_defaults(literals);
    for (size_t i = 0; i < op.attrs.size(); ++i) {
      const DefaultAttrs* values = is_given[i] ? term.literals.get() : op.defaults();
      if (values) term.attrs[i].value = values->values[i];
      if (!is_given[i] && !term.attrs[i].value)
        text_.refuse(start, quote(op.name), " needs the attribute ", quote(op.attrs[i].name));
    }
    return &term;
  }

  size_t attr_index(const Schema& op, std::string_view name, size_t position) const {
    for (size_t i = 0; i < op.attrs.size(); ++i) {
      if (op.attrs[i].name == name) return i;
    }
    text_.refuse(position, "there is no attribute ", quote(name), " in ", op.text());
  }

  void attr(Term& call, size_t index, Signature& literals) {
    const size_t start = text_.position();
    const Argument& declared = call.op->attrs[index];
    if (starts_with(text_.rest(), "$")) {
      do {
        call.attrs[index].variables.push_back(attr_variable(declared.kind));
      } while (is_in_replacement_ && is_real(declared.kind) && text_.take("*"));
      return;
    }
    const std::string_view text = text_.take_literal();
    if (text == "_") return refuse_in_replacement(start, "'_'");
    if (declared.kind == PD_ARG_TYPE_PLACE) text_.refuse(start, "a pattern cannot name a device");
    literals.attrs.resize(call.attrs.size());
    literals.attrs[index] = {declared.name, declared.kind, std::string(text)};
    try {
      check_default(literals.attrs[index]);
    } catch (const Error& error) {
      if (error.code() == PD_ERROR_OUT_OF_MEMORY) throw;
      text_.refuse(start, "cannot read ", quote(text), " as ", kind_name(declared.kind));
    }
  }

  Scanner text_;
  const Pattern::FindOp& find_op_;
  std::deque<Term>& terms_;
  std::vector<Named> named_;
  std::vector<Variable> variables_;
  bool is_in_replacement_ = false;
  int depth_ = 0;
  int term_count_ = 0;
};

}  // namespace

Pattern::Pattern(std::string_view text, const FindOp& find_op) {
  Parser parser(text, find_op, terms_);
  source_ = parser.source();
  replacement_ = parser.replacement();
  variable_count_ = parser.variable_count();
}

}  // namespace pdplug
