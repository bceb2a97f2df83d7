"""`bayes` on many classes, checks included, against the bare product and argmin."""

import numpy as np
from measure import extra_bytes, header, row, seconds, within

import minrisk

ROWS, CLASSES = 1_000_000, 100


def main():
    random = np.random.default_rng(0)
    chances, matrix = random.dirichlet(np.ones(CLASSES), ROWS), random.random((CLASSES, CLASSES))
    costs = {outcome: dict(enumerate(cells)) for outcome, cells in enumerate(matrix.tolist())}

    def ours(rows=ROWS):
        return minrisk.bayes(proba=chances[:rows], costs=costs).action

    assert (ours(1000).astype(int) == (chances[:1000] @ matrix).argmin(1)).all()
    header()
    within(
        "bayes, 1M rows of 100 classes",
        seconds(ours, 5),
        seconds(lambda: (chances @ matrix).argmin(1), 5),
        1.5,
    )
    grown = (extra_bytes(ours) - extra_bytes(lambda: ours(ROWS // 2))) / (ROWS // 2)
    row("the same: memory for each further row", grown, unit=" bytes", detail="the input has 800")


if __name__ == "__main__":
    main()
