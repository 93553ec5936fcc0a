"""`pdplug check` finds faults that real backends have shipped, each with its real trigger."""

import re
import shutil

import pytest
from check_reports import findings

WRONG = "gives wrong values"
ZEROS = "gives zeros where the result is not 0"

# The fault that tests/fixtures/shipped gains under each name: the issue or pull request on GitHub
# that describes it, a kernel that has it, and the fault and the case that the report must name.
FAULTS = {
    "aligns_causal_mask_at_the_wrong_corner": (
        "pytorch/executorch#22426", "attention float32",
        "takes causal=top_left for bottom_right", "top left",
    ),
    "shares_one_mask_in_a_batch": (
        "pytorch/pytorch#184180", "attention float32",
        WRONG, "mask for each sequence",
    ),
    "drops_a_float_mask_in_decoding": (
        "ml-explore/mlx#2068", "attention float32",
        "ignores mask", "float mask",
    ),
    "pads_head_groups_to_a_power_of_two": (
        "ggml-org/llama.cpp#19115", "attention float16",
        WRONG, "heads in groups of [3567]",
    ),
    "loses_partial_results_of_a_long_cache": (
        "pytorch/pytorch#174861", "attention bfloat16",
        WRONG, "long cache",
    ),
    "adds_scores_in_float16": (
        "ggml-org/llama.cpp#6374", "attention float16",
        WRONG, "head size",
    ),
    "adds_squares_in_float16": (
        "microsoft/onnxruntime#28442", "rms_norm float16",
        WRONG, "",
    ),
    "hard_codes_epsilon": (
        "ggml-org/llama.cpp#2373", "rms_norm float32",
        "ignores epsilon", "",
    ),
    "takes_the_variance_in_one_pass": (
        "pytorch/pytorch#55044", "layer_norm float32",
        WRONG, "",
    ),
    "takes_the_input_for_a_matrix": (
        "flagos-ai/FlagGems#5392", "layer_norm_grad float32",
        WRONG, "begin_norm_axis",
    ),
    "pairs_across_the_whole_head": (
        "pie-project/pie#603", "rotary_embedding float32",
        WRONG, "part of each row",
    ),
    "rotates_only_the_first_sequence": (
        "oxiglade/mlx-rs#359", "rotary_embedding float32",
        r"left the last \d+ elements of out unwritten", "one token",
    ),
    "loads_the_second_half_misaligned": (
        "flashinfer-ai/flashinfer#5013", "swiglu float16",
        "fails with an error", "halves",
    ),
    "reads_half_a_tile_too_far": (
        "ml-explore/mlx#3912", "quantized_linear float16",
        WRONG, "many rows, three groups of 16",
    ),
    "has_no_kernel_for_groups_of_512": (
        "microsoft/onnxruntime#28551", "quantized_linear float32",
        ZEROS, "groups of 512",
    ),
    "rounds_the_grid_down_for_a_deep_row": (
        "ml-explore/mlx#4250", "quantized_linear float32",
        "left out unwritten", "one row",
    ),
    "always_decouples_weight_decay": (
        "flagos-ai/FlagGems#4988", "adam_step float32",
        "ignores decoupled", "not decoupled",
    ),
    "adds_epsilon_before_the_bias_correction": (
        "pytorch/pytorch#22628", "adam_step float32",
        WRONG, "epsilon",
    ),
    "truncates_betas_to_bfloat16": (
        "tenstorrent/tt-metal#55935", "adam_step bfloat16",
        WRONG, "",
    ),
    "overflows_inside_tanh": (
        "pytorch/executorch#22323", "gelu float32",
        "gives NaN where the result is a number", "large values, approximate=true",
    ),
    "reduces_large_angles_in_float32": (
        "ml-explore/mlx#4157", "sin float32",
        f"{WRONG}: it seems to use approximate functions", "extremes|whole range",
    ),
    "finds_only_the_top_16": (
        "pytorch/pytorch#78915", "topk float32",
        ZEROS, "large",
    ),
    "scans_only_the_last_four_axes": (
        "pytorch/pytorch#154881", "cumsum float32",
        "crashed with SIGABRT.*", "rank 6",
    ),
    "counts_a_negative_axis_after_squeezing": (
        "pytorch/pytorch#132732", "sum float32",
        WRONG, "rank 5",
    ),
    "saturates_pairs_of_products": (
        "uxlfoundation/oneDNN#518", "integer_matmul uint8",
        WRONG, "int8",
    ),
    "turns_the_bias_of_a_square_result": (
        "openxla/xla#46897", "linear float32",
        WRONG, "square, a bias for each row",
    ),
    "mixes_up_samples_under_a_long_filter": (
        "pytorch/pytorch#188359", "conv2d float32",
        WRONG, "tall filter|wide filter",
    ),
}  # fmt: skip


@pytest.mark.parametrize("fault", FAULTS)
def test_a_shipped_fault_is_named(check, build, tmp_path, fault):
    _, kernel, words, case = FAULTS[fault]
    op, dtype = kernel.split()
    plugin = tmp_path / f"libpdplug_{fault}.so"
    shutil.copy(build / "tests/fixtures/libpdplug_shipped.so", plugin)
    found = findings(check(plugin, "--op", op, "--dtype", dtype, status=1))
    assert {where for where, _ in found} == {op}
    named = [finding for _, finding in found if re.fullmatch(words, finding["fault"])]
    assert named and re.search(case, named[0]["case"]), found
    # Besides its cause, a report may have the bare symptom, but no other cause.
    assert all(finding in named or finding["fault"] == WRONG for _, finding in found), found
