"""What every verb shares: the guard on its files, and the words for the parameters that several have."""

import re
import textwrap
import warnings
from collections.abc import Callable, Iterable
from functools import wraps

from minrisk._core.errors import MinriskWarning
from minrisk._core.guard import guarded
from minrisk._core.offered import offering_its_own
from minrisk._tables.columns.indexes import by_label

_BY_NAME = ("prior", "prices", "names", "at_most")  # for which a pandas series will do as a dict
_SHARED = """
table : path, data frame or dict of columns
    The rows. Where it is optional, leave it out to pass each column as an array.
label : str or array_like of shape (rows,)
    What turned out to be true.
score : str or array_like of shape (rows,), optional
    A number that rises with the probability of the positive outcome.
proba : str, dict, data frame or array_like of shape (rows, classes), optional
    In place of `score`, a probability for each class: a pattern such as ``"p_*"``, whose ``*`` matches the
    class; columns named by class, as ``"A,B,C"``; or one column that holds a list. See docs/predictions.md.
classes : sequence or str, optional
    The classes of `proba`, in order, where its columns' names do not give them. For a list in one cell or a
    bare array, the default is 0, 1, 2...
logits : bool, default False
    Whether the probabilities are given as logits.
costs : dict, str, path, data frame or array_like of shape (outcomes, actions)
    ``{"fp": 1, "fn": 10}`` (also ``tp`` and ``tn``) or ``{"error": 1}``, each with any ``reject``; the
    same as text; outcome -> action -> cost; a cost table; or a matrix with the outcomes as rows, such as
    ``[[0, 1], [10, 0]]``. A cost may be an array with a value per row, or arithmetic over columns, with `min`
    and `max`, such as ``"min(0.75*loan, 5000)"``. See docs/costs.md.
names : dict or str, optional
    Your own words for any of the actions, as in ``"negative=approve,reject=review,positive=decline"``; also
    for those of a cost table or of classes. Metrics, and the keys of `costs`, keep their spelling.
positive : str, number or bool, optional
    The positive label, unless labels are 0/1, true/false or yes/no.
lower_is_positive : str, sequence of str or bool, default False
    The scores on which low values point to the positive outcome; True for all. Cuts stay on their scale.
weight : str or array_like of shape (rows,), optional
    Importance weights, 0 or more.
group : str or array_like of shape (rows,), optional
    Related rows share a value. They are held out together, and count as one unit.
segment : str or array_like of shape (rows,), optional
    Give the figures for each of its values too, such as each region. The rule does not read it.
per_segment : bool, default False
    Let each segment have its own cuts or surcharges. Deciding by a protected attribute may be unlawful.
time : str or array_like of shape (rows,), optional
    When each row came: dates, date-times or numbers. A fit then walks forward through the periods, and its
    policy forgets old rows if that has paid.
period : {"day", "week", "month", "quarter"} or float, optional
    A number is a width in the time's own units, which for dates are days. The default suits the rows.
delay : int, default 0
    How many periods late the labels arrive.
then : str, dict or array_like of shape (rows,), optional
    A paid score that decides the rows between two cuts. ``{"full": 0.2}`` gives its price too.
prices : dict, optional
    What one score from each model costs: a number, or arithmetic over columns.
method : {"posterior", "empirical"}, optional
    How cuts are fitted. The default aims at the least cost on new rows, and "empirical" is the exact
    optimum on these.
rule : {"cuts", "bayes"}, optional
    Cuts on the score, or each row's cheapest action under calibrated probabilities. The default is
    "bayes" for classes and for costs that differ by row, unless another option needs cuts.
calibration : {"auto", "none", "logistic", "beta", "isotonic", "temperature"}, optional
    For a Bayes rule. The default chooses by cross-validation.
prior : float or dict, optional
    The positive outcome's share in deployment, or each outcome's, if the rows were sampled in others.
reviewer_accuracy : float, optional
    How often a rejected row is then decided rightly. The default is always.
require : str or sequence of str, optional
    Floors and caps that the policy must meet, such as ``["recall>=0.95", "reject_rate<=0.1"]``. Over
    segments: ``"gap(recall)<=0.02"``, ``"ratio(negative_rate)>=0.8"`` and ``"each(recall)>=0.9"``.
maximize : str, optional
    A metric to make as high as it can be, such as "f1" or "youden", in place of the least cost.
minimize : str, optional
    One to make as low. "reject_rate" needs no costs, and gives the narrowest band within the requirements.
guarantee : float, optional
    The confidence with which the requirements must hold on new rows, such as 0.95.
missing : {"error", "drop"}, default "error"
    Whether to stop at a gap in a used column, or leave its row out.
seed : int, default 0
    Seeds whatever is random.
test : path, data frame or dict of columns, optional
    Other labelled rows on which to report the cost.
volume : float, default 1000
    The summary gives the cost and the saving per this many rows.
unit : str, optional
    What the costs are counted in, for the summary.
title : str, optional
    The question being decided, such as "Will this loan default?", to head the summary and the page.
**reading
    How to read an ambiguous file: `sep`, `decimal`, `encoding`, `header_line`, `skip_footer`, `sheet`,
    `ragged` and `duplicate_headers`. Also `join`, a second table with more columns, and `on`, the key that
    pairs its rows with the first's. See docs/joining.md.
"""
_ENTRIES = {found[1]: found[0] for found in re.finditer(r"(?m)^\**(\w+).*\n(?: .*\n)+", _SHARED)}


def verb[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Guard a public function's files, and expand each `%(name name)s` in its docstring, as SciPy does."""

    def entries(found: re.Match[str]) -> str:
        return textwrap.indent("".join(_ENTRIES[name] for name in found[2].split()), found[1])

    function.__doc__ = re.sub(r"( *)%\(([^)]*)\)s\n", entries, function.__doc__ or "")

    @wraps(function)
    def call(*arguments: P.args, **given: P.kwargs) -> R:
        given.update({keyword: by_label(keyword, given[keyword]) for keyword in _BY_NAME if keyword in given})
        return function(*arguments, **given)

    return guarded()(offering_its_own(call))


def warn(messages: Iterable[str]) -> None:
    """Pass warnings on from a verb that has no result to carry them."""
    for message in messages:
        warnings.warn(message, MinriskWarning, stacklevel=6)  # past the verb and its three wrappers
