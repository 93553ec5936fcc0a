// The target for attributes. The input is an op's signature, a NUL, and the attributes of a call.
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "choices.hpp"
#include "core/error.hpp"
#include "fuzz.hpp"
#include "loader/loader.hpp"
#include "ops/attributes.hpp"

namespace fuzz {
namespace {

using pdplug::Attr;

// An attribute's value, whatever its kind. A long double holds any int64, uint64 or double.
struct Meaning {
  std::vector<long double> numbers;
  std::vector<std::string> words;

  bool operator==(const Meaning& other) const {
    const auto same = [](auto a, auto b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    return words == other.words && std::equal(numbers.begin(), numbers.end(), other.numbers.begin(),
                                              other.numbers.end(), same);
  }
};

long double number_in(const PD_Scalar& scalar) {
  if (scalar.dtype == PD_DTYPE_FLOAT64) return scalar.f;
  if (scalar.dtype == PD_DTYPE_UINT64) return scalar.u;
  return scalar.i;
}

template <class T>
Meaning numbers_in(pdplug::Span<const T> items) {
  return {{items.begin(), items.end()}, {}};
}

// What a kernel would receive.
Meaning meaning_of(const Attr& attr) {
  Meaning meaning;
  // clang-format off
  switch (attr.kind) {
    case PD_ARG_TYPE_BOOL:
    case PD_ARG_TYPE_INT32:
    case PD_ARG_TYPE_INT64:        return numbers_in<int64_t>({&attr.scalar.i, 1});
    case PD_ARG_TYPE_FLOAT32:
    case PD_ARG_TYPE_FLOAT64:      return numbers_in<double>({&attr.scalar.f, 1});
    case PD_ARG_TYPE_SCALAR:       return {{number_in(attr.scalar)}, {}};
    case PD_ARG_TYPE_STRING:       return {{}, {attr.string}};
    case PD_ARG_TYPE_DATA_TYPE:    return {{}, {PD_DataTypeGetName(attr.dtype())}};
    case PD_ARG_TYPE_DATA_LAYOUT:  return {{}, {PD_DataLayoutGetName(PD_DataLayout(attr.scalar.i))}};
    case PD_ARG_TYPE_PLACE:        return {{}, {attr.place->name}};
    case PD_ARG_TYPE_LIST_BOOL:    return numbers_in(attr.items<uint8_t>());
    case PD_ARG_TYPE_LIST_INT32:   return numbers_in(attr.items<int32_t>());
    case PD_ARG_TYPE_LIST_FLOAT32: return numbers_in(attr.items<float>());
    case PD_ARG_TYPE_LIST_FLOAT64: return numbers_in(attr.items<double>());
    case PD_ARG_TYPE_LIST_STRING:  return {{}, {attr.items<char*>().begin(), attr.items<char*>().end()}};
    case PD_ARG_TYPE_LIST_SCALAR:  break;
    default:                       return numbers_in(attr.items<int64_t>());
  }
  // clang-format on
  for (const PD_Scalar& item : attr.items<PD_Scalar>()) meaning.numbers.push_back(number_in(item));
  return meaning;
}

// By the C library, where the runtime uses from_chars.
long double read_number(const std::string& word) {
  if (word == "true" || word == "True") return 1;
  if (word == "false" || word == "False") return 0;
  char* end = nullptr;
  errno = 0;
  const long double whole = word[0] == '-'
                                ? static_cast<long double>(std::strtoll(word.c_str(), &end, 10))
                                : static_cast<long double>(std::strtoull(word.c_str(), &end, 10));
  if (errno == 0 && *end == '\0') return whole;
  const double real = std::strtod(word.c_str(), &end);
  FUZZ_CHECK(*end == '\0' || std::isnan(real));  // "nan(1)" has lost its parenthesis
  return real;
}

Meaning read_numbers(std::string_view text) {
  constexpr std::string_view kAround = " \t\r\n[]()";
  Meaning meaning;
  while (text.find_first_not_of(kAround) != std::string_view::npos) {
    text.remove_prefix(text.find_first_not_of(kAround));
    const std::string_view item = text.substr(0, text.find(','));
    FUZZ_CHECK(!item.empty());
    meaning.numbers.push_back(
        read_number(std::string(item.substr(0, item.find_last_not_of(kAround) + 1))));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
  }
  return meaning;
}

Meaning numbers_given(const PD_Attr& given) {
  // clang-format off
  switch (given.kind) {
    case PD_VALUE_BOOL:   return {{given.value.i != 0 ? 1.0L : 0.0L}, {}};
    case PD_VALUE_INT:    return numbers_in<int64_t>({&given.value.i, 1});
    case PD_VALUE_UINT:   return numbers_in<uint64_t>({&given.value.u, 1});
    case PD_VALUE_FLOAT:  return numbers_in<double>({&given.value.f, 1});
    case PD_VALUE_INTS:   return numbers_in<int64_t>({given.value.ints, given.count});
    case PD_VALUE_FLOATS: return numbers_in<double>({given.value.floats, given.count});
    case PD_VALUE_TEXT:   return read_numbers(given.value.s);
    default:              FUZZ_CHECK(given.kind == PD_VALUE_STRINGS && given.count == 0);
  }
  // clang-format on
  return {};
}

// A number may be rounded to a float kind, but not to infinity. Nothing else may change it.
void check_numbers(const PD_Attr& given, const Attr& got) {
  Meaning expected = numbers_given(given);
  for (long double& number : expected.numbers) {
    const bool finite = std::isfinite(number);
    if (got.kind == PD_ARG_TYPE_FLOAT32 || got.kind == PD_ARG_TYPE_LIST_FLOAT32)
      number = static_cast<float>(number);
    if (got.kind == PD_ARG_TYPE_FLOAT64 || got.kind == PD_ARG_TYPE_LIST_FLOAT64)
      number = static_cast<double>(number);
    if (got.kind == PD_ARG_TYPE_BOOL || got.kind == PD_ARG_TYPE_LIST_BOOL)
      FUZZ_CHECK(number == 0 || number == 1);
    FUZZ_CHECK(finite == std::isfinite(number));
  }
  FUZZ_CHECK(meaning_of(got) == expected);
}

void check_words(const PD_Attr& given, const Attr& got) {
  const std::vector<std::string> words = meaning_of(got).words;
  if (given.kind == PD_VALUE_DATA_TYPE) {
    FUZZ_CHECK(got.kind == PD_ARG_TYPE_DATA_TYPE && got.dtype() == given.value.i);
  } else if (got.kind == PD_ARG_TYPE_PLACE) {
    std::string name = given.value.s;
    if (given.kind == PD_VALUE_TEXT && name[0] == '"') name = name.substr(1, name.size() - 2);
    FUZZ_CHECK(got.place == PD_GetPlace(name.c_str(), nullptr));
  } else if (given.kind == PD_VALUE_STRING) {
    FUZZ_CHECK(words == std::vector<std::string>{given.value.s});
  } else if (given.kind != PD_VALUE_TEXT) {
    FUZZ_CHECK(std::equal(words.begin(), words.end(), given.value.strings,
                          given.value.strings + given.count));
  } else {
    // The words come in order, and only punctuation is dropped.
    const auto letters = [](std::string text) {
      const auto is_mark = [](char c) { return std::string_view(" \t\r\n,\"[]()").find(c) < 10; };
      return text.erase(std::remove_if(text.begin(), text.end(), is_mark) - text.begin());
    };
    FUZZ_CHECK(letters(pdplug::join(words)) == letters(given.value.s));
  }
}

void check_converted(const PD_Attr& given, const Attr& got) {
  constexpr pdplug::ArgKind kOfWords[] = {PD_ARG_TYPE_STRING, PD_ARG_TYPE_LIST_STRING,
                                          PD_ARG_TYPE_DATA_TYPE, PD_ARG_TYPE_DATA_LAYOUT,
                                          PD_ARG_TYPE_PLACE};
  (std::count(std::begin(kOfWords), std::end(kOfWords), got.kind) > 0 ? check_words
                                                                      : check_numbers)(given, got);
}

template <class Work>
auto unless_error(const Work& work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const pdplug::Error& error) {
    FUZZ_CHECK(error.code() != PD_ERROR_NONE && error.code() != PD_ERROR_INTERNAL);
    FUZZ_CHECK(*error.what() != '\0');
    return std::nullopt;
  }
}

pdplug::Place& place_named(std::string_view name) { return pdplug::find_or_load_device(name); }

}  // namespace

void attributes(std::string_view input) {
  Choices choices(input);
  const std::string text = choices.text();
  const auto signature = unless_error([&] { return pdplug::Signature::parse(text); });
  if (!signature) return;
  // What the catalog prints for an op must define the same op.
  const auto printed = unless_error([&] { return pdplug::Signature::parse(signature->text()); });
  FUZZ_CHECK(printed && printed->same_kinds(*signature) && printed->text() == signature->text());

  const pdplug::Schema op(*signature, nullptr, 0);
  std::vector<const char*> names;
  names.reserve(op.attrs.size());
  for (const pdplug::Argument& declared : op.attrs) names.push_back(declared.name.c_str());
  const GivenAttrs given(choices, names);
  pdplug::Arena arena;
  const auto got =
      unless_error([&] { return pdplug::convert_attrs(op, given.list(), place_named, arena); });
  if (!got) return;

  FUZZ_CHECK(got->size() == names.size());
  size_t used = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    PD_Attr source{nullptr, PD_VALUE_TEXT, 0, {}};
    source.value.s = op.info().args[op.inputs.size() + i]->default_value;
    for (const PD_Attr& attr : given.list()) {
      if (attr.name ? op.attrs[i].name != attr.name : size_t(&attr - given.list().data()) != i)
        continue;
      source = attr;
      ++used;
    }
    FUZZ_CHECK((*got)[i].kind == op.attrs[i].kind);
    check_converted(source, (*got)[i]);
  }
  FUZZ_CHECK(used == given.list().size());
}

}  // namespace fuzz
