"""The runtime's own cost for a call on a device with streams."""

from harness import build_folder, measure_processes, median, print_table, ratio, verdict

PROCESSES, ROUNDS = 9, 25


def run() -> None:
    tests = build_folder() / "tests"
    command = [tests / "bench/device_calls", tests / "fixtures/libpdplug_null.so", ROUNDS]
    samples = measure_processes(command, PROCESSES)

    def row(work: str, name: str, most: float) -> list[str]:
        value, text = ratio(samples[name], samples["host_add"])
        return [work, median(samples[name]), text, verdict(f"at most {most:g}", value <= most)]

    print_table(
        "Calls on a device with streams whose kernels do nothing",
        ["Work", "pdplug, ns", "Times the host's add (quartiles)", "Target"],
        [
            ["The host's 1-element add, bound", median(samples["host_add"]), "", ""],
            row("Bound add, output given", "add", 2),
            row("Bound matmul, output given", "matmul", 2),
            row("Bound add into a new output, freed again", "add_new", 3.5),
            row("Bound matmul into a new output, freed again", "matmul_new", 3.5),
            row("matmul by name, with two attributes", "by_name", 4),
        ],
    )
