"""Each file that a demo writes: what it holds, where it comes from, and how it is made."""

import filecmp
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

lazy import polars as pl

from minrisk._cli.demos import bundled, simulated
from minrisk._core.errors import InputError, quoted
from minrisk._tables import write_table
from minrisk._tables.atomic import atomic_folder

SIMULATED = "simulated"
WISCONSIN = "Wolberg, Street and Mangasarian's Wisconsin breast cancer data, by way of scikit-learn"


def _write_plainly(table: pl.DataFrame, path: Path) -> None:
    write_table([table], path)


def _write_as_a_spreadsheet_would(table: pl.DataFrame, path: Path) -> None:
    """Write a title, semicolons, decimal commas, percentages and a row of totals, in Windows-1252."""
    rows = (
        f"{order:06};{100 * risk:.2f}%;{'Yes' if fraud else 'No'}".replace(".", ",")
        for order, risk, fraud in table.rows()
    )
    lines = ["Simulated orders, Zürich", "", "Order;Risk;Fraud", *rows, f"Total;;{table['Fraud'].sum()}", ""]
    path.write_bytes("\r\n".join(lines).encode("cp1252"))


@dataclass(frozen=True)
class File:
    rows_are: str  # follows the count of rows, as in "5,000 orders in a shop"
    source: str
    columns: Mapping[str, str]  # what each means
    make: Callable[[], pl.DataFrame]
    write: Callable[[pl.DataFrame, Path], None] = _write_plainly


_ORDER = {"order": "its number"}
_FRAUD = {"fraud": "1 if it proved to be fraud"}
_SCORE = {"score": "a model's probability of fraud"}
_DEFAULT = {"default": "1 if it was not repaid", "risk": "a model's probability of that"}
_QUESTION = {"question": "its number"}

_ORDERS = File(
    "orders in a shop",
    SIMULATED,
    _ORDER
    | _FRAUD
    | {
        "simple": "a weak model's probability of fraud",
        "full": "a strong model's",
        "rules": "that of a model which is sure of some frauds and misses the rest",
    },
    lambda: simulated.orders(1),
)
_LOANS = File(
    "loans",
    SIMULATED,
    {"loan": "its number", "day": "the day of the application, from 1 to 20"}
    | _DEFAULT
    | {"credit_line": "the amount asked for", "lost_profit": "what is lost by declining it, if it is good"},
    lambda: simulated.loans(1),
)
_HISTORY = File(
    "orders over two years, in which fraud grows commoner and the scores do not follow",
    SIMULATED,
    {"date": "the day of the order"} | _FRAUD | _SCORE,
    lambda: simulated.orders_in_time(1, "2023-01-01", "2025-01-01", drift=(-1.5, 1.0)),
)
_CUSTOMERS = File(
    "subscribers",
    SIMULATED,
    {
        "left": "1 if they cancelled",
        "months": "how long they had subscribed",
        "contract": "monthly, one year or two years",
        "monthly_fee": "what they paid",
        "hours": "their use in the last month, with some gaps",
        "complaints": "how many they had made",
    },
    lambda: simulated.customers(1, 4000),
)
_OLD_RUN = File(
    "questions, as one language model answered them",
    SIMULATED,
    _QUESTION | {"correct": "1 if the answer was right"},
    lambda: simulated.graded_run(1, "medium"),
)

FILES = {
    "orders.csv": _ORDERS,
    "new_orders.csv": replace(_ORDERS, rows_are="later orders", make=lambda: simulated.orders(2, first=5001)),
    "orders.parquet": replace(_ORDERS, make=lambda: simulated.orders(3, 200_000)),
    "scores.csv": replace(
        _ORDERS, columns=_ORDER | _SCORE, make=lambda: simulated.orders(1).select("order", score="full")
    ),
    "labels.csv": File(
        "of those orders, in another order", SIMULATED, _ORDER | _FRAUD, lambda: simulated.late_labels(1)
    ),
    "export.csv": File(
        "orders, as a spreadsheet might export them",
        SIMULATED,
        {"Order": "its number", "Risk": "a model's probability of fraud, in per cent", "Fraud": "Yes or No"},
        lambda: simulated.orders(1, 1000).select(Order="order", Risk="full", Fraud="fraud"),
        _write_as_a_spreadsheet_would,
    ),
    "history.csv": _HISTORY,
    "live.csv": replace(
        _HISTORY,
        rows_are="orders of the next eight months, in which it grows faster",
        make=lambda: simulated.orders_in_time(2, "2025-01-01", "2025-09-01", drift=(1.0, 2.6)),
    ),
    "loans.csv": _LOANS,
    "new_loans.csv": replace(_LOANS, rows_are="later loans", make=lambda: simulated.loans(2, first=4001)),
    "applicants.csv": File(
        "loans in three regions",
        SIMULATED,
        _DEFAULT | {"region": "north, south or west, in rising order of risk", "channel": "branch or online"},
        lambda: simulated.applicants(1),
    ),
    "answers.csv": File(
        "questions, each put to the language models small, medium and large",
        SIMULATED,
        _QUESTION | {"*_correct": "1 if that model's answer was right", "*_conf": "its confidence"},
        lambda: simulated.answers(1),
    ),
    "old_run.csv": _OLD_RUN,
    "new_run.csv": replace(
        _OLD_RUN, rows_are="of the same, as another did", make=lambda: simulated.graded_run(1, "large")
    ),
    "demand.csv": File(
        "shops",
        SIMULATED,
        {"shop": "its name", "mean": "the forecast of tomorrow's demand", "sd": "its standard deviation"},
        lambda: simulated.demand(1),
    ),
    "customers.csv": _CUSTOMERS,
    "new_customers.csv": replace(
        _CUSTOMERS, rows_are="other subscribers", make=lambda: simulated.customers(2, 1000)
    ),
    "tumours.csv": File(
        "breast tumours",
        WISCONSIN,
        {
            "malignant": "1 if it was malignant",
            "radius": "the mean radius of its cells' nuclei",
            "texture": "the spread of their shades of grey",
        },
        bundled.tumours,
    ),
    "diabetes.csv": File(
        "patients with diabetes",
        "Efron, Hastie, Johnstone and Tibshirani's diabetes data, by way of scikit-learn",
        {
            "course": "worse or better than the median patient's, a year later",
            "hdl": "high-density lipoproteins in the blood",
        },
        bundled.diabetes,
    ),
    "digits.csv": File(
        "handwritten digits",
        "Alpaydin and Kaynak's optical digits, by way of scikit-learn",
        {"digit": "what was written", "logit_*": "a naive Bayes model's out-of-fold logit for each digit"},
        bundled.digits,
    ),
    "wines.csv": File(
        "wines",
        "Forina and others' wine data, by way of scikit-learn",
        {
            "cultivar": "A, B or C",
            ".pred_class": "the likeliest, by a logistic model of alcohol and malic acid",
            ".pred_*": "that model's out-of-fold probability of each",
        },
        bundled.wines,
    ),
}


def write_files(names: Iterable[str], folder: str) -> dict[str, int]:
    """Write all of these files or none, and return how many rows each has. Nothing is replaced."""
    rows = {}
    with atomic_folder(folder) as staging:
        for name in names:
            table, made, target = FILES[name].make(), staging / name, Path(folder, name).expanduser()
            FILES[name].write(table, made)
            rows[name] = len(table)
            if check_existing(target, lambda path: filecmp.cmp(path, staging / path.name, shallow=False)):
                made.unlink()
    return rows


def check_existing(path: Path, is_from_demo: Callable[[Path], bool]) -> bool:
    """Return whether an earlier run of the demo wrote this file. Raise if anything else has its name."""
    if not os.path.lexists(path):
        return False
    if path.is_file() and is_from_demo(path):
        return True
    raise InputError(
        f"{quoted(str(path), 200)} is there already, and is not what this demo writes. "
        "Move it, or choose another folder with --out."
    )
