"""Lists the command's grammar, exit codes and JSON keys, by running it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Between them, these reach every exit code of every subcommand and every object of the JSON.
RUNS = [
    *("", "--version", "--prefix", "nonsense"),
    *("devices --json --plugin ./libpdplug_no_hardware.so", "devices --plugin absent"),
    *("ops --json", "ops --plugin absent", "ops --nonsense", "devices --nonsense"),
    *("inspect sim --json", "inspect absent", "inspect"),
    "run full --attr shape=2,3 --attr value=1.5 --device sim:0 -o x.npy",
    *("run add x.npy x.npy -o y.safetensors", "run relu y.safetensors:out -o x.npy"),
    *("run relu absent.npy -o x.npy", "run relu x.npy"),
    "check sim --op relu --dtype float32 --seed 1 --strict",
    *("check ./libpdplug_skips_tail.so --op relu --json --junit x.xml", "check absent", "check"),
    "check ./libpdplug_minimal.so --json",
    *("bench sim --op full --dtype int8 --json", "bench absent", "bench"),
    *("new made --lang c", "new made", "new other --lang cobol"),
    *("paddle-folder devices sim", "paddle-folder devices absent", "paddle-folder devices"),
]
FAULTS = ["no_hardware", "skips_tail", "minimal"]


def run(prefix: Path, words: list[str], folder: str = ".") -> subprocess.CompletedProcess[str]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PDPLUG_")}
    command = [str(prefix / "bin/pdplug"), *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def grammar(label: str, help_text: str) -> Iterator[str]:
    required = []
    sections = dict(re.findall(r"^([A-Z]+):\n((?:.+\n)*)", help_text, re.MULTILINE))
    positionals = re.findall(
        r"^  (\S+)( \.\.\.)?( REQUIRED)?", sections.get("POSITIONALS", ""), re.M
    )
    for position, (name, repeats, is_required) in enumerate(positionals):
        yield f"{label}: argument {position + 1} is {name}{repeats}"
        required += [name] if is_required else []
    option = r"^ {2,10}(-[\w-]+(?:, +-[\w-]+)?)( [A-Z=]+\b| :\{\S+\})?( REQUIRED)?( \.\.\.)?"
    for flags, value, is_required, repeats in re.findall(option, sections["OPTIONS"], re.M):
        for flag in re.split(", +", flags):
            choices = re.findall(r" \w+|(?<=[{,])\w+", value) if "{" in value else None
            for each in choices or ["VALUE" if value else ""]:
                yield f"{label}: option {flag} {each}".rstrip() + repeats
        required += [flags] if is_required else []
    yield f"{label}: requires {', '.join(required) or 'nothing'}"


def json_keys(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            # The keys of `dtypes` are the device types that this build happens to have.
            yield from json_keys(item, f"{path}.{'*' if path.endswith('.dtypes') else key}")
    elif isinstance(value, list):
        yield f"{path} is a list"
        for item in value:
            yield from json_keys(item, f"{path}[]")
    else:
        kinds = {bool: "a bool", str: "a string", type(None): "null at times"}
        yield f"{path} is {kinds.get(type(value), 'a number')}"


def surface(prefix: Path, faulty_plugin: Path) -> list[str]:
    """Of the command installed in `prefix`. The plugin takes its fault from its file's name."""
    top = run(prefix, ["--help"]).stdout
    lines = list(grammar("pdplug", top))
    for name in re.findall(r"^  (\w[\w-]*)", top.partition("SUBCOMMANDS:")[2], re.MULTILINE):
        lines += grammar(f"pdplug {name}", run(prefix, [name, "--help"]).stdout)
    with tempfile.TemporaryDirectory() as folder:
        for fault in FAULTS:
            shutil.copy(faulty_plugin, f"{folder}/libpdplug_{fault}.so")
        for words in map(str.split, RUNS):
            result = run(prefix, words, folder)
            lines.append(f"{' '.join(['pdplug', *words])}: exits {result.returncode}")
            if "--json" in words:
                keys = json_keys(json.loads(result.stdout))
                lines += (f"pdplug {words[0]}: JSON {key}" for key in keys)
    return sorted(set(lines))


def op_signatures(prefix: Path) -> list[str]:
    ops = json.loads(run(prefix, ["ops", "--json"]).stdout)["ops"]
    return sorted(op["signature"] for op in ops if op["tier"] > 0)
