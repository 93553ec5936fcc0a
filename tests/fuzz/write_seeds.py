"""Writes each target's seeds, the same every time, into FOLDER/TARGET/seeds."""

import shutil
import sys
from pathlib import Path

import argument_seeds
import call_seeds
import file_seeds

SEEDS = {
    "npy": file_seeds.npy,
    "safetensors": file_seeds.safetensors_files,
    "dlpack": argument_seeds.dlpack,
    "attributes": argument_seeds.signatures,
    "calls": call_seeds.programs,
}


def main(root: Path) -> None:
    for target, seeds in SEEDS.items():
        folder = root / target / "seeds"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for number, seed in enumerate(seeds()):
            (folder / f"{number:04}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
