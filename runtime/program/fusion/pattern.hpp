// Patterns for fusion, as PD_RegisterPattern takes them. docs/fusion.md defines the language.
#pragma once

#include <functional>

#include "core/published.hpp"
#include "ops/attributes.hpp"

namespace pdplug {

// What a call in a pattern says of one of its op's attributes.
struct AttrTerm {
  std::optional<Attr> value;      // a literal, or the op's default
  std::vector<size_t> variables;  // one, or in a replacement the factors of a product
  bool is_any() const { return !value && variables.empty(); }
};

// A part of a pattern, which stands for a tensor.
struct Term {
  enum class Kind : uint8_t {
    kCall,
    kTensorVariable,
    kNumberVariable,
    kNumber,
    kNone,
    kList,
    kChoice,
    // Each of these is a word of the language, with one operand.
    kMaybeCast,
    kTransposed,
    kFirstHalf,
    kSecondHalf,
    kEqualHalves,
    kRepeatedHeads,
    kCompact,
  };

  Kind kind;
  // For a call, there is one for each of the op's inputs. A named term is shared by its users.
  std::vector<const Term*> operands;
  const Schema* op = nullptr;
  std::vector<AttrTerm> attrs;                   // one for each of the op's attributes
  std::shared_ptr<const DefaultAttrs> literals;  // holds their lists and strings
  size_t variable = 0;
  double number = 0;
};

class Pattern {
 public:
  using FindOp = std::function<const Schema&(const std::string&)>;

  // Fails with the line, the column and the cause. The ops must outlive the pattern.
  Pattern(std::string_view text, const FindOp& find_op);

  const Term& source() const { return *source_; }  // what comes before the "->"
  const Term& replacement() const { return *replacement_; }
  size_t variable_count() const { return variable_count_; }

 private:
  std::deque<Term> terms_;
  const Term* source_;
  const Term* replacement_;
  size_t variable_count_;
};

// The patterns of every loaded plugin, in the order in which they are tried: the latest plugin's
// come first, so the bundled ones come last.
inline Published<std::vector<const Pattern*>> loaded_patterns;

}  // namespace pdplug
