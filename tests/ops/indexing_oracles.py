"""What NumPy makes of the ops that index, sort and pad. They are part of NUMPY_ORACLES."""

import numpy as np


def coordinates_along(indices, axis):
    at = list(np.indices(indices.shape))
    at[axis] = indices
    return tuple(at)


def take_along_axis(a):
    return a.arr[coordinates_along(a.indices, a.axis)] if a.arr.ndim else a.arr


def put_along_axis(a):
    out, indices, values = np.atleast_1d(a.arr.copy(), a.indices, a.values)
    at, values = coordinates_along(indices, a.axis), values[*map(slice, indices.shape)]
    if a.reduce == "assign":
        out[at] = values
        return out.reshape(a.arr.shape)
    out = out.astype(a.real) if a.reduce == "mean" else out
    ufunc = {"mul": np.multiply, "amin": np.minimum, "amax": np.maximum}.get(a.reduce, np.add)
    if not a.include_self:
        out[at] = values if ufunc.identity is None else ufunc.identity
    ufunc.at(out, at, values)
    if a.reduce == "mean":
        counts = np.full(out.shape, a.include_self, a.real)
        np.add.at(counts, at, 1)
        out /= counts.clip(1)
        out = out if a.arr.dtype.kind == "f" else np.trunc(out).astype(a.arr.dtype)
    return out.reshape(a.arr.shape)


def sort(x, axis, descending, k=None):
    lines = np.moveaxis(np.atleast_1d(x), axis, -1)
    if descending:  # reversing twice keeps equal elements in their order
        order = lines.shape[-1] - 1 - np.argsort(lines[..., ::-1], stable=True)[..., ::-1]
    else:
        order = np.argsort(lines, stable=True)
    results = np.take_along_axis(lines, order, -1), order
    return tuple(np.moveaxis(y[..., :k], -1, axis) if x.ndim else y[0] for y in results)


def index_add(a):
    out = a.x.copy()
    np.add.at(np.moveaxis(out, a.axis, 0), a.index, np.moveaxis(a.add_value, a.axis, 0))
    return out


def index_put(a):
    out = a.x.copy()
    if a.accumulate:
        np.add.at(out, tuple(a.indices), a.value)
    else:
        out[*a.indices] = a.value
    return out


def histc(a):
    x = a.x.astype("float64")
    bounds = (a.min, a.max) if a.min != a.max or x.size == 0 else (x.min(), x.max())
    if bounds[0] == bounds[1]:
        bounds = bounds[0] - 1, bounds[1] + 1
    return np.histogram(x, a.bins, bounds)[0].astype(a.x.dtype)


def searchsorted(a):
    def search(sequence, values):
        return np.searchsorted(sequence, values, "right" if a.right else "left")

    if a.sorted_sequence.ndim > 1:
        search = np.vectorize(search, signature="(n),(m)->(m)")
    return search(a.sorted_sequence, a.values).astype("int32" if a.out_int32 else "int64")


def sample_multinomial(a):
    if not a.replacement:
        return np.argsort(a.x / np.log(a.draws), stable=True)[..., : a.num_samples]
    sums = a.x.cumsum(-1)
    return (sums[..., None, :] <= (a.draws * sums[..., -1:])[..., None]).sum(-1)


def pad(x, a, value):
    pairs = np.reshape(a.paddings, (-1, 2)).astype(int)
    mode = {"replicate": "edge", "circular": "wrap"}.get(a.mode, a.mode)
    options = {"constant_values": value} if mode == "constant" else {}
    grown = np.pad(x, pairs.clip(0), mode, **options) if x.ndim else x
    cuts = (-pairs).clip(0)
    return grown[*(slice(i, n - j) for n, (i, j) in zip(grown.shape, cuts, strict=True))]


def pad_grad(a):
    sources = pad(np.arange(a.x.size).reshape(a.x.shape), a, a.x.size)
    sums = np.zeros(a.x.size + 1, a.x.dtype)
    np.add.at(sums, sources, a.out_grad)
    return sums[:-1].reshape(a.x.shape)


def roll(a):
    shifts = [shift % max(a.x.size, 1) for shift in a.shifts]
    return np.roll(a.x, shifts, a.axis or None) if a.x.ndim else a.x


def embedding_bag(a):
    bags = np.searchsorted(a.offsets, np.arange(len(a.x)), "right") - 1
    rows = a.weight[a.x] * (1 if a.scales is None else a.scales[:, None])
    out = np.zeros((len(a.offsets), rows.shape[1]), rows.dtype)
    sizes, max_rows = np.zeros(len(out), "int64"), np.full(out.shape, -1)
    for bag in np.unique(bags[(a.x != a.padding_idx) & (bags >= 0)]):
        members = (bags == bag) & (a.x != a.padding_idx)
        out[bag], sizes[bag] = getattr(np, a.mode)(rows[members], 0), members.sum()
        max_rows[bag] = a.x[members][rows[members].argmax(0)]
    return out, bags, sizes, max_rows if a.mode == "max" else None


def embedding_bag_grad(a):
    weight_grad = np.zeros_like(a.weight)
    if a.mode == "max":
        at = np.nonzero(a.max_rows >= 0)
        np.add.at(weight_grad, (a.max_rows[at], at[1]), a.out_grad[at])
        return weight_grad, None
    grad = a.out_grad / (a.sizes.clip(1)[:, None].astype(a.real) if a.mode == "mean" else 1)
    grad = grad[a.bags] * ((a.x != a.padding_idx) & (a.bags >= 0))[:, None]
    np.add.at(weight_grad, a.x, grad * (1 if a.scales is None else a.scales[:, None]))
    return weight_grad, None if a.scales is None else (grad * a.weight[a.x]).sum(1)


INDEXING_ORACLES = {
    "embedding_bag": embedding_bag,
    "embedding_bag_grad": embedding_bag_grad,
    "flip": lambda a: np.flip(a.x, a.axis) if a.x.ndim else a.x,
    "histc": histc,
    "index_add": index_add,
    "index_put": index_put,
    "index_select": lambda a: np.take(a.x, a.index, a.axis),
    "nonzero": lambda a: np.argwhere(a.condition),
    "pad_nd": lambda a: pad(a.x, a, a.value),
    "pad_nd_grad": pad_grad,
    "roll": roll,
    "sample_multinomial": sample_multinomial,
    "searchsorted": searchsorted,
    "triu": lambda a: np.triu(a.x, np.clip(a.diagonal, -1000, 1000)),
    "argsort": lambda a: sort(a.x, a.axis, a.descending),
    "check_range": lambda a: a.x.astype("int64"),
    "put_along_axis": put_along_axis,
    "take_along_axis": take_along_axis,
    "topk": lambda a: sort(a.x, a.axis, a.largest, a.k),
}
