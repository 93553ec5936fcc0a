"""Attention, rotary embeddings and TensorScatter, in the forms that ONNX's node cases lack."""

import numpy as np
import pytest
from onnx_sessions import (
    Constant,
    assert_close,
    assert_declined,
    assert_matches_cpu,
    cpu_session,
    device_session,
    one_node,
)

GQA = "com.microsoft.GroupQueryAttention"
MHA = "com.microsoft.MultiHeadAttention"


def normal(*shape, dtype=np.float32):
    """The same values for the same shape."""
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def qkv(query_shape, key_shape, dtype=np.float32):
    key, value = normal(2, *key_shape, dtype=dtype)
    return normal(*query_shape, dtype=dtype), key, value


@pytest.mark.parametrize("softcap", [0.0, 2.0])
@pytest.mark.parametrize("mask", [None, normal(3, 6), normal(3, 6) > -1])
def test_attention_never_uses_the_junk_after_a_rows_keys(mask, softcap):
    arguments = *qkv((2, 4, 3, 8), (2, 2, 6, 8)), mask, None, None, np.int64([4, 6])
    model, inputs = one_node("Attention", *arguments, opset=24, is_causal=1, softcap=softcap)
    expected = cpu_session(model).run(None, inputs)
    inputs["x1"][0, :, 4:] = inputs["x2"][0, :, 4:] = np.nan
    assert_close(device_session(model).run(None, inputs), expected)


@pytest.mark.parametrize("new_keys", [2, 3, 5])
def test_causal_attention_counts_from_the_end_of_the_past(new_keys):
    arguments = *qkv((2, 3, 16), (2, new_keys, 8)), None, *normal(2, 2, 1, 4, 8)
    attributes = {"q_num_heads": 2, "kv_num_heads": 1, "is_causal": 1}
    assert_matches_cpu(*one_node("Attention", *arguments, outputs=3, **attributes))


def test_a_window_that_is_as_wide_as_can_be_hides_nothing():
    arguments = qkv((1, 2, 3, 8), (1, 2, 5, 8))
    widest = dict.fromkeys(["left_window_size", "right_window_size"], 2**63 - 1)
    model, inputs = one_node("Attention", *arguments, opset=25, **widest)
    expected = cpu_session(one_node("Attention", *arguments)[0]).run(None, inputs)
    assert_close(device_session(model).run(None, inputs), expected)


def group_query_attention(
    lengths, tokens, capacity, *extra, total=None, packed=False, dtype=np.float32, **attributes
):
    """Each row has that length after `tokens` more. `extra` has the inputs from position_ids on."""
    batch, total = len(lengths), total or max(lengths)
    query, key, value = qkv((batch, tokens, 64), (batch, tokens, 32), dtype)
    if packed:
        query, key, value = np.concatenate([query, key, value], -1), None, None
    past = [None, None] if capacity is None else normal(2, batch, 2, capacity, 16, dtype=dtype)
    tables = (
        map(Constant, normal(2, 12, 8, dtype=dtype)) if "do_rotary" in attributes else [None] * 2
    )
    arguments = query, key, value, *past, np.int32(lengths) - 1, np.int32(total), *tables, *extra
    return one_node(GQA, *arguments, outputs=3, **{"num_heads": 4, "kv_num_heads": 2, **attributes})


STEPS = {
    "prompt": ([5, 3], 5, 0),
    "prompt without a past": ([5], 5, None),
    "prompt in a long cache": ([5], 5, 9),
    "later prompt": ([7], 3, 4),
    "decoding": ([7, 3, 1], 1, 6),
    "decoding in a long cache": ([3, 7], 1, 9),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "options",
    [
        {"do_rotary": 1, "packed": True},
        {"do_rotary": 1, "rotary_interleaved": 1, "local_window_size": 2, "scale": 0.1},
        {"softcap": 1.5},
    ],
    ids=["packed", "window", "softcap"],
)
def test_group_query_attention(step, options):
    assert_matches_cpu(*group_query_attention(*STEPS[step], **options))


@pytest.mark.parametrize("step", ["prompt", "decoding"])
def test_group_query_attention_with_position_ids_a_bias_and_sinks(step):
    lengths, tokens, capacity = STEPS[step]
    ids = np.arange(len(lengths) * tokens).reshape(-1, tokens) + 2
    extra = ids, normal(1, 4, tokens, max(lengths)), normal(4)
    assert_matches_cpu(*group_query_attention(lengths, tokens, capacity, *extra, do_rotary=1))


def test_group_query_attention_with_a_smooth_softmax_in_float16():
    node = group_query_attention(*STEPS["decoding"], dtype=np.float16, smooth_softmax=1)
    assert_matches_cpu(*node, tolerance=2e-3)


def test_a_layer_without_keys_of_its_own_reads_the_cache():
    model, inputs = group_query_attention([7], 3, 7, do_rotary=1)
    inputs["x1"] = inputs["x2"] = normal(1, 0, 32)
    assert_matches_cpu(model, inputs)


@pytest.mark.parametrize(
    "mask", [None, np.int32([4, 0]), np.int32([[1, 1, 0, 1, 0], [0, 1, 1, 1, 1]])]
)
def test_multi_head_attention(mask):
    arguments = *qkv((2, 3, 8), (2, 3, 8)), normal(24), mask, normal(1, 2, 3, 5)
    attributes = {"num_heads": 2, "unidirectional": 1, "mask_filter_value": -20.0}
    past = normal(2, 2, 2, 2, 4)
    assert_matches_cpu(*one_node(MHA, *arguments, *past, outputs=3, **attributes))


def test_multi_head_attention_on_keys_that_were_cached():
    assert_matches_cpu(*one_node(MHA, *qkv((2, 3, 8), (2, 2, 5, 4)), normal(24), num_heads=2))


@pytest.mark.parametrize(
    ("mask", "past", "attributes"),
    [
        (np.int32([3, 2, 1, 0]), None, {"qkv_hidden_sizes": [6, 6, 12]}),
        (np.int32(normal(2, 3, 3) > -0.5), None, {"scale": 0.2}),
        (None, normal(2, 2, 2, 5, 4), {"unidirectional": 1, "outputs": 2}),
    ],
)
def test_attention_with_a_projection(mask, past, attributes):
    arguments = normal(2, 3, 5), Constant(normal(5, 24)), Constant(normal(24)), mask, past
    assert_matches_cpu(*one_node("com.microsoft.Attention", *arguments, num_heads=2, **attributes))


@pytest.mark.parametrize(
    ("shape", "ids", "attributes"),
    [
        ((2, 3, 16), [4], {}),
        ((2, 2, 3, 8), [[0, 6, 2], [1, 1, 5]], {"interleaved": 1}),
        ((2, 3, 24), [[0, 6, 2], [1, 1, 5]], {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_onnx_runtimes_rotary_embedding(shape, ids, attributes):
    arguments = normal(*shape), np.int64(ids), *map(Constant, normal(2, 7, 4))
    assert_matches_cpu(*one_node("com.microsoft.RotaryEmbedding", *arguments, **attributes))


@pytest.mark.parametrize(
    ("count", "starts", "mode"),
    [(2, None, "linear"), (0, [5, 0], "linear"), (3, [4, 2**62], "circular")],
)
def test_tensor_scatter_along_the_last_axis(count, starts, mode):
    past = np.arange(30, dtype=np.int8).reshape(2, 3, 5)
    arguments = past, -past[..., :count], starts and np.int64(starts)
    assert_matches_cpu(*one_node("TensorScatter", *arguments, opset=24, axis=-1, mode=mode))


SMALL = qkv((2, 2, 3, 8), (2, 2, 5, 8))
TABLES = normal(2, 7, 4)
BAD_INPUTS = {
    "'attn_mask' has the shape .* does not broadcast": one_node("Attention", *SMALL, normal(4, 5)),
    "'past_key' has the shape": one_node("Attention", *SMALL, None, *normal(2, 2, 1, 4, 8)),
    "3 heads of the keys do not divide": one_node("Attention", *qkv((2, 2, 3, 8), (2, 3, 5, 8))),
    "nonpad_kv_seqlen.* 6": one_node("Attention", *SMALL, *[None] * 3, np.int64([6, 1]), opset=24),
    "seqlens_k.* 6": group_query_attention([7], 1, 9, total=6),
    "is 6, but there are only 4 past keys": group_query_attention([6], 1, 4),
    "seqlens_k.* 1": group_query_attention([2], 3, 9, total=6),
    "'total_sequence_length' is 2": group_query_attention([2], 3, 9),
    "'cos_cache' has 12 rows": group_query_attention([13], 1, 12, do_rotary=1),
    "position_ids.* -1": one_node("RotaryEmbedding", normal(1, 1, 1, 8), *TABLES, np.int64([[-1]])),
    "cannot turn 6": one_node("RotaryEmbedding", normal(1, 1, 1, 6), *TABLES, np.int64([[0]])),
    "position_ids.* 7": one_node(
        "com.microsoft.RotaryEmbedding", normal(1, 3, 8), np.int64([5]), *TABLES
    ),
    "write_indices.* 4": one_node(
        "TensorScatter", normal(1, 5, 2), normal(1, 2, 2), np.int64([4]), opset=24
    ),
    "more new keys than queries": one_node(
        MHA, *qkv((2, 3, 8), (2, 4, 8)), num_heads=2, unidirectional=1
    ),
    "'mask' has the shape": one_node(
        MHA, *qkv((2, 3, 8), (2, 3, 8)), None, np.int32([1, 1, 1]), num_heads=2
    ),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_fails_with_its_cause(message):
    model, inputs = BAD_INPUTS[message]
    session = device_session(model)
    with pytest.raises(Exception, match=message):
        session.run(None, inputs)


def test_what_cannot_be_served_is_declined():
    assert_declined(one_node("Attention", *SMALL, scale=np.inf)[0])
    assert_declined(group_query_attention([3], 1, 2, softcap=1.0, smooth_softmax=1)[0])
    assert_declined(group_query_attention([3], 1, 2, causal=0)[0])
    assert_declined(
        group_query_attention([3], 1, 2, local_window_size=2, sliding_window_cache=1)[0]
    )
