"""Our headers against the wheel's: one program prints the same facts, compiled against each.

The names come from the wheel, so whatever it has and we lack fails to compile.
"""

import re
import subprocess

import pytest
from paddle_tools import INCLUDES, WHEEL

PHI = WHEEL / "include/paddle/phi"

PROGRAM = """
#include <paddle/phi/capi/all.h>
template <class C, class R, class... A> R (*plain(R (C::*)(A...)))(A...);
template <class C, class R, class... A> R (*plain(R (C::*)(A...) const))(A...);
void InitPlugin(CustomRuntimeParams*) {}
int main() { %s }
"""

# docs/paddle-abi.md gives the reason for each.
DIFFERENCES = {
    "typeid(decltype(CustomRuntimeParams::device_type)).name()",
    "typeid(decltype(CustomRuntimeParams::sub_device_type)).name()",
}


def without_comments(path):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)


@pytest.fixture(scope="module")
def c_api():
    headers = [PHI / "backends/device_ext.h", *sorted((PHI / "capi/include").glob("c_*.h"))]
    return "".join(map(without_comments, headers))


def functions(c_api):
    return re.findall(r"^\w[\w *]*[ *]((?:PD|profiler)_\w+)\(", c_api, re.MULTILINE)


def enum_facts(c_api):
    for body, enum in re.findall(r"typedef enum \{([^}]*)\} (\w+);", c_api):
        yield f"sizeof({enum})"
        for name in re.findall(r"(\w+)[^,]*", body):
            yield from [f"int({name})", f"int({enum}::{name})"]


def struct_facts(c_api):
    for tag, body, alias in re.findall(r"struct (\w*) ?\{([^}]*)\} ?(\w*)", c_api):
        struct = tag or alias
        yield from [f"sizeof({struct})", f"alignof({struct})"]
        for member in body.split(";")[:-1]:
            for name in re.findall(r"\(\*(\w+)\)", member) or re.findall(
                r"(\w+)(?:,|\[|$)", member
            ):
                yield from [
                    f"offsetof({struct}, {name})",
                    f"typeid(decltype({struct}::{name})).name()",
                ]


def wrapper_facts():
    """The members of the C++ classes, but for the overloaded ones, which the test plugin calls."""
    text = without_comments(PHI / "capi/include/wrapper_base.h")
    for name, body in re.findall(r"^class (\w+) :(.*?)^\};", text, re.MULTILINE | re.DOTALL):
        members = re.findall(
            r"(?<!typename T>\n)^  (?!explicit)\w[\w:<>]*[*&]? (\w+)\(", body, re.MULTILINE
        )
        for member in set(members) - {"Alloc", "HostAlloc", "seed"}:
            yield f"typeid(plain(&phi::capi::{name}::{member})).name()"


def element_facts():
    for name in ["float16", "bfloat16", "complex<float>", "complex<double>"]:
        for fact in [
            "sizeof(T)",
            "alignof(T)",
            "std::is_floating_point<T>::value",
            "std::is_signed<T>::value",
            "phi::capi::CppTypeToPDType<T>::Type()",
        ]:
            yield re.sub(r"\bT\b", f"phi::dtype::{name}", fact)
    for name in ["float16", "bfloat16"]:
        yield f"(phi::dtype::{name}(1.5) / phi::dtype::{name}(-4)).x"
        for limit in ["min", "max", "lowest", "epsilon", "infinity", "denorm_min"]:
            yield f"std::numeric_limits<phi::dtype::{name}>::{limit}().x"


def evaluate(facts, headers, folder):
    source = PROGRAM % "".join(f'std::cout << ({fact}) << "\\n";\n' for fact in facts)
    command = ["g++", "-std=c++17", *INCLUDES[headers], "-xc++", "-", "-o", folder / headers]
    subprocess.run(command, input=source, text=True, check=True)
    values = subprocess.check_output([folder / headers], text=True).split()
    return dict(zip(facts, values, strict=True))


def test_each_signature_value_size_and_offset_is_the_wheel_s(c_api, tmp_path):
    groups = [
        [f"typeid({name}).name()" for name in functions(c_api)],
        list(enum_facts(c_api)),
        list(struct_facts(c_api)),
        sorted(wrapper_facts()),
        re.findall(r"#define (\w+) \d", c_api),
        list(element_facts()),
    ]
    assert [len(group) for group in groups] == [133, 141, 250, 44, 4, 34]
    facts = [fact for group in groups for fact in group]
    ours, theirs = (evaluate(facts, headers, tmp_path) for headers in ["ours", "wheel"])
    differences = {fact: (ours[fact], theirs[fact]) for fact in facts if ours[fact] != theirs[fact]}
    assert set(differences) == DIFFERENCES, differences


def exported_functions(library):
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return set(re.findall(r" T (PD_\w+)", table))


def test_we_export_each_function_that_paddle_declares_or_exports(c_api, build):
    declared = {name for name in functions(c_api) if name.startswith("PD_")}
    # This one belongs to the C++ extension API, and returns a C++ object.
    exported = exported_functions(WHEEL / "libs/libphi_core.so") - {"PD_GetOpMetaInfoMap"}
    assert (declared | exported) - exported_functions(build / "capi/libpdplug.so") == set()
    # Our entry point for Paddle has stand-ins for these.
    assert declared - exported == {"PD_RegisterOperator", "PD_ScalarGetDataType"}
