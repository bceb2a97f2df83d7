"""Every public function gives the same answer whatever holds the values, and never a raw error."""

import array
import collections
import datetime as dt
import decimal
import warnings

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import minrisk
from minrisk import InputError

ROWS = 120
_random = np.random.default_rng(0)
P = _random.integers(1, 64, ROWS) / 64  # which bfloat16 holds exactly
Q = _random.integers(1, 64, ROWS) / 64
Y = (_random.random(ROWS) < P).astype(int)
W = _random.integers(1, 5, ROWS).astype(float)
G = np.arange(ROWS) % 40
BOTH = np.c_[1 - P, P]
COSTS = "fp=1,fn=3"
POLICY = minrisk.Policy.from_cuts(0.25, costs=COSTS)


class Tensor:
    """As torch's: it refuses numpy while it needs gradients, and in bfloat16."""

    def __init__(self, values, dtype="torch.bfloat16", requires_grad=True):
        self._values, self.dtype, self.requires_grad = np.asarray(values), dtype, requires_grad
        self.shape = self._values.shape

    def __len__(self):
        return len(self._values)

    def __getitem__(self, at):
        return Tensor(self._values[at], self.dtype, self.requires_grad)

    def __array__(self, *_, **__):
        return self.numpy()

    def detach(self):
        return Tensor(self._values, self.dtype, requires_grad=False)

    def cpu(self):
        return self

    def double(self):
        return Tensor(self._values.astype(float), "torch.float64", self.requires_grad)

    def item(self):
        return self._values.item()

    def numpy(self):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        if self.dtype == "torch.bfloat16":
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self._values


class Only:
    """Has one of the array protocols, and nothing else."""

    def __init__(self, values, *names):
        self.__dict__.update({name: getattr(values, name) for name in names}, _kept=values)


class OnlyDLPack:
    """Old numpy looks for the protocol on the class."""

    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


def torch_tensor(values):
    torch = pytest.importorskip("torch", reason="torch is no dependency; install it to try the real one")
    return torch.tensor(values, dtype=torch.bfloat16, requires_grad=True)


ARRAYS = {
    "list": lambda x: x.tolist(),
    "tuple": lambda x: tuple(x.tolist()),
    "generator": lambda x: (each for each in x.tolist()),
    "dict values": lambda x: dict(enumerate(x.tolist())).values(),
    "deque": lambda x: collections.deque(x.tolist()),
    "array.array": lambda x: array.array("d", x),
    "decimals": lambda x: [decimal.Decimal(each) for each in x.tolist()],
    "objects": lambda x: x.astype(object),
    "half precision": lambda x: x.astype(np.float16),
    "big-endian": lambda x: x.astype(">f8"),
    "masked": np.ma.masked_array,
    "n by 1": lambda x: x[:, None],
    "sparse n by 1": lambda x: sparse.csr_array(x[:, None]),
    "pandas": lambda x: pd.Series(x, np.arange(len(x))[::-1] * 3),
    "pandas index": pd.Index,
    "pandas nullable": lambda x: pd.Series(x).convert_dtypes(),
    "pandas on arrow": lambda x: pd.Series(x).convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": lambda x: pd.Series(x, dtype="category"),
    "pandas Categorical": pd.Categorical,
    "pandas sparse": pd.arrays.SparseArray,
    "polars": pl.Series,
    "polars lists of one": lambda x: pl.Series(x[:, None].astype(float)).arr.to_list(),
    "narwhals": lambda x: nw.from_native(pl.Series(x), series_only=True),
    "arrow": pa.array,
    "arrow chunks": lambda x: pa.chunked_array([x[:7], x[7:]]),
    "arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
    "__array_interface__": lambda x: Only(x, "__array_interface__"),
    "__dlpack__": OnlyDLPack,
    "tensor": Tensor,
    "list of tensors": lambda x: list(map(Tensor, x)),
    "torch": torch_tensor,
}
MATRICES = {
    "lists": lambda x: x.tolist(),
    "list of arrays": list,
    "Fortran order": np.asfortranarray,
    "sparse": sparse.csr_array,
    "pandas": pd.DataFrame,
    "pandas series of lists": lambda x: pd.Series(x.tolist()),
    "polars arrays": pl.Series,
    "polars lists": lambda x: pl.Series(x.tolist()),
    "arrow lists": lambda x: pa.array(x.tolist()),
    "tensor": Tensor,
    "torch": torch_tensor,
}
TABLES = {
    "pandas": pd.DataFrame,
    "pandas with its ids as index": lambda x: pd.DataFrame(x).set_index("g"),
    "polars": pl.DataFrame,
    "narwhals": lambda x: nw.from_native(pl.DataFrame(x)),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow reader": lambda x: pa.table(x).to_reader(),
    "records": lambda x: pd.DataFrame(x).to_dict("records"),
    "structured array": lambda x: pd.DataFrame(x).to_records(index=False),
}
NO_ARRAYS = {
    "number": lambda x: 3.5,
    "set": lambda x: {0.5, 1},
    "dict": lambda x: dict(enumerate(x)),
    "object": lambda x: object(),
    "function": lambda x: len,
    "bytes": lambda x: b"01",
    "empty": lambda x: [],
    "short": lambda x: x[:-1],
    "ragged": lambda x: [[0.5], *([0.5, 0.5] for _ in x[1:])],
    "cube": lambda x: np.ones((len(x), 2, 2)),
    "complex": lambda x: x + 1j,
    "nothing": lambda x: [None] * len(x),
    "all masked": lambda x: np.ma.masked_all(len(x)),
    "dates": lambda x: [dt.date(2024, 1, 1)] * len(x),
    "durations": lambda x: pl.Series([dt.timedelta(1)] * len(x)),
    "records in a series": lambda x: pl.Series([{"a": 1}] * len(x)),
    "binary": lambda x: pa.array([b"\xff"] * len(x)),
    "intervals": lambda x: pd.cut(x, 3),
    "lazy": lambda x: pl.LazyFrame({"x": x}),
    "expression": lambda x: pl.col("x"),
    "wide frame": lambda x: pd.DataFrame({"a": x, "b": x, "c": x}),
}


def first(draws):
    return next(iter(draws.values())) if isinstance(draws, dict) else draws[..., 0]


# Each takes a function that puts values in a container, by their part in the call.
ON_ARRAYS = {
    "fit": lambda c: (
        minrisk.fit(label=c(Y), score=c(P), weight=c(W), group=c(G), costs=COSTS).cost.held_out.mean
    ),
    "solve": lambda c: (
        minrisk.solve(
            label=c(Y), score=c(P), then=c(Q), prices={"then": c(W / 64)}, segment=c(G % 2), costs=COSTS
        ).cuts
    ),
    "costs by row": lambda c: str(minrisk.solve(label=c(Y), score=c(P), costs={"fp": 1, "fn": c(W)})),
    "evaluate": lambda c: minrisk.evaluate(POLICY, label=c(Y), score=c(P), weight=c(W)).cost.test.mean,
    "monitor": lambda c: minrisk.monitor(POLICY, time=c(G % 3), label=c(Y), score=c(P)).cost,
    "decide": lambda c: POLICY.decide(c(P)).tolist(),
    "apply": lambda c: list(minrisk.apply(POLICY, {"score": c(P)})["action"]),
    "bayes": lambda c: minrisk.bayes(score=c(P), label=c(Y), costs={"fp": 1, "fn": c(W)}).mean_cost.mean,
    "predicted": lambda c: minrisk.bayes(predicted=c(1 - Y), label=c(Y), costs=COSTS).mean_cost.mean,
    "compare": lambda c: minrisk.compare(a=c(P), b=c(Q), group=c(G), resamples=99).difference.mean,
    "curves": lambda c: minrisk.curves(label=c(Y), score={"p": c(P), "q": c(Q)}).to_dict(),
    "select": lambda c: minrisk.select(label=c(Y), score={"p": c(P)}, costs=COSTS, method="empirical").policy,
    "expected_cost": lambda c: minrisk.expected_cost(
        label=c(Y), action=c(Y[::-1].copy()), weight=c(W), costs=COSTS
    ),
    "from_cuts": lambda c: (
        minrisk.Policy.from_cuts(c(np.array([0.25, 0.5])), costs=f"{COSTS},reject=0.2").cuts
    ),
    "estimate": lambda c: minrisk.estimate(c(Y), model="bernoulli", loss="log").rule,
}
ON_MATRICES = {
    "solve": lambda c: minrisk.solve(label=Y, proba=c(BOTH), costs=COSTS).decide(c(BOTH)).tolist(),
    "evaluate": lambda c: (
        minrisk.evaluate(
            minrisk.solve(label=Y, proba=BOTH, costs=COSTS), label=Y, proba=c(BOTH)
        ).cost.test.mean
    ),
    "bayes": lambda c: minrisk.bayes(proba=c(BOTH), costs=COSTS).action.tolist(),
    "samples": lambda c: minrisk.bayes(samples=c(BOTH), sample_weights=c(BOTH), loss="l2").action.tolist(),
    "costs": lambda c: minrisk.bayes(score=P, costs=c(np.array([[0.0, 1], [3, 0]]))).action.tolist(),
    "draws": lambda c: (
        minrisk.estimate(draws=c(BOTH), risk=lambda x, a: (a - first(x)) ** 2, actions=[0, 1]).rule
    ),
}
DATA = {"y": Y, "score": P, "q": Q, "g": G, "m_correct": Y, "m_conf": P, "n_correct": Y | (G % 2)}
ON_TABLES = {
    "fit": lambda c: (
        minrisk.fit(c(DATA), label="y", score="score", group="g", costs=COSTS, test=c(DATA)).cost.test.mean
    ),
    "evaluate": lambda c: minrisk.evaluate(POLICY, c(DATA), label="y").cost.test.mean,
    "monitor": lambda c: minrisk.monitor(POLICY, c(DATA), label="y", time="g").cost.mean,
    "apply": lambda c: POLICY.decide(minrisk.apply(POLICY, c(DATA))).tolist(),
    "bayes": lambda c: POLICY.decide(minrisk.bayes(c(DATA), score="score", costs=COSTS).table()).tolist(),
    "compare": lambda c: minrisk.compare(c(DATA), a="score", b="q", resamples=99).difference.mean,
    "curves": lambda c: minrisk.curves(c(DATA), label="y", score="score").to_dict(),
    "select": lambda c: (
        minrisk.select(c(DATA), label="y", score=["score"], costs=COSTS, method="empirical").policy
    ),
    "route": lambda c: minrisk.route(c(DATA), prices={"m": 0.01, "n": 0.1}, method="empirical").policy.cuts,
    "train": lambda c: (
        minrisk.train(c(DATA), label="y", model={"m": ["score"]}, costs=COSTS, learner="linear").policy
    ),
    "confusion": lambda c: minrisk.confusion_matrix(c(DATA), label="y", action="n_correct"),
}
_KNOWN = {}


def same(calls, name, container):
    if (key := (id(calls), name)) not in _KNOWN:
        _KNOWN[key] = calls[name](lambda values: values)
    return calls[name](container) == _KNOWN[key]


@pytest.mark.sampled(stride=11)
@pytest.mark.parametrize("container", ARRAYS)
def test_any_array_is_an_array(container):
    assert [name for name in ON_ARRAYS if not same(ON_ARRAYS, name, ARRAYS[container])] == []


@pytest.mark.parametrize("container", MATRICES)
def test_any_matrix_is_a_matrix(container):
    assert [name for name in ON_MATRICES if not same(ON_MATRICES, name, MATRICES[container])] == []


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("container", TABLES)
def test_any_table_is_a_table(container):
    assert [name for name in ON_TABLES if not same(ON_TABLES, name, TABLES[container])] == []


def in_turn(call, odd):
    """Yield the call with each of its containers in turn made an odd one."""
    given = []
    call(lambda values: given.append(values) or values)
    for place in range(len(given)):
        places = iter(range(len(given)))
        yield lambda place=place, places=places: call(
            lambda values: (
                odd(P if isinstance(values, dict) else values.ravel()[:ROWS])
                if next(places) == place
                else values
            )
        )


@pytest.mark.sampled(stride=23)
@pytest.mark.parametrize("odd", NO_ARRAYS)
def test_what_is_no_array_gets_our_error_or_an_answer(odd):
    raw = {}
    for calls in (ON_ARRAYS, ON_MATRICES, ON_TABLES):
        for name, call in calls.items():
            for place, attempt in enumerate(in_turn(call, NO_ARRAYS[odd])):
                try:
                    with warnings.catch_warnings(action="ignore", category=UserWarning):
                        attempt()
                except InputError:
                    pass
                except Exception as error:
                    raw[name, place] = repr(error)
    assert raw == {}
