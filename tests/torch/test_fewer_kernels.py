"""The tests of whole models, again on a simulator with fewer kernels. Composites do the rest."""

import os
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, run_python


def run_tests(kernels, *tests):
    result = run_python(
        *("-m", "pytest", "-q", "-p", "no:cacheprovider", *tests),
        cwd=Path(__file__).parent,
        timeout=3 * LONG_TIMEOUT,
        PDPLUG_SIM_KERNELS=kernels,
    )
    assert " passed" in result.stdout


def test_the_core_kernels_run_every_model():
    models = ["test_llm.py", "test_architectures.py", "test_vision.py"]
    models.append("test_compiled_models.py::test_twenty_compiled_steps_give_the_cpu_s_losses")
    run_tests("core", *models, "-k", "not few_launches")


@pytest.mark.slow
def test_the_kernels_of_1_0_still_run_its_models():
    """`./dev slow models` sets WHOLE_MODELS, and runs the larger ones too."""
    chosen = "minilm or twenty_steps"
    if os.environ.get("WHOLE_MODELS"):
        chosen += " or distilgpt2 or resnet50"
    run_tests("1.0", "test_models.py", "test_training.py", "-k", chosen)
