"""Lists the Python package's public names and signatures from its source, and compares them."""

import ast
from collections.abc import Iterator
from pathlib import Path

# Each module as users know it, and the one that implements it.
MODULES = {
    "pdplug": "pdplug",
    "pdplug.onnxruntime": "pdplug.onnxruntime",
    "pdplug.paddle": "pdplug.paddle",
    "pdplug.torch": "pdplug.torch",
    "torch.pdplug": "pdplug.torch._device_module",
}


def statements(folder: Path, module: str) -> list[ast.stmt]:
    """A stub stands for its module. One that is not ours has none."""
    for part in (folder / "python", *folder.glob("hosts/*")):
        path = part / module.replace(".", "/")
        for file in (path.with_suffix(".pyi"), path.with_suffix(".py"), path / "__init__.py"):
            if file.exists():
                return ast.parse(file.read_text()).body
    return []


def public_names(body: list[ast.stmt]) -> list[str]:
    for node in body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return list(ast.literal_eval(node.value))
    names = {node.name for node in body if isinstance(node, ast.FunctionDef)}
    names |= {ast.unparse(node.target) for node in body if isinstance(node, ast.AnnAssign)}
    names -= {"__dir__", "__getattr__", "__reduce__", "__repr__"}  # which no caller names
    return [name for name in names if not name.startswith("_") or name.endswith("__")]


def entries(folder: Path, body: list[ast.stmt], name: str, label: str) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            for argument in ast.walk(node.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
            is_property = "property" in map(ast.unparse, node.decorator_list)
            yield label if is_property else f"{label}({ast.unparse(node.args)})"
        elif isinstance(node, ast.ClassDef) and node.name == name:
            yield label
            yield from members(folder, node.body, label)
        elif isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == name:
            yield label
        elif isinstance(node, ast.ImportFrom):
            for original in (a.name for a in node.names if (a.asname or a.name) == name):
                if submodule := statements(folder, f"{node.module}.{original}"):
                    yield from members(folder, submodule, label)
                elif source := statements(folder, str(node.module)):
                    yield from entries(folder, source, original, label)
                else:
                    yield label


def members(folder: Path, body: list[ast.stmt], label: str) -> Iterator[str]:
    for name in public_names(body):
        yield from entries(folder, body, name, f"{label}.{name}")


def surface(folder: Path) -> list[str]:
    """One line for each name or overload, of the package whose sources are below `folder`."""
    found = (members(folder, statements(folder, real), name) for name, real in MODULES.items())
    return sorted({line for lines in found for line in lines})


def parameters(line: str) -> dict[str, tuple[str, int | None, str | None]]:
    """The kind, position and default of each."""
    function = ast.parse(f"def f({line.partition('(')[2]}: ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    args = function.args
    ordered = args.posonlyargs + args.args
    defaults = [None] * (len(ordered) - len(args.defaults)) + [*map(ast.unparse, args.defaults)]
    found: dict[str, tuple[str, int | None, str | None]] = {}
    for position, (arg, default) in enumerate(zip(ordered, defaults, strict=True)):
        found[arg.arg] = ("either" if arg in args.args else "positional", position, default)
    for arg, value in zip(args.kwonlyargs, args.kw_defaults, strict=True):
        found[arg.arg] = ("keyword", None, ast.unparse(value) if value else None)
    for stars, rest in (("*", args.vararg), ("**", args.kwarg)):
        if rest:
            found[stars] = ("rest", None, "empty")
    return found


def keeps(today: str, released: str) -> bool:
    """Whether the lines are the same, but for new parameters that have defaults."""
    if "(" not in released or not today.startswith(released.partition("(")[0] + "("):
        return today == released
    new, old = parameters(today), parameters(released)
    return old.items() <= new.items() and all(new[name][2] for name in new.keys() - old.keys())
