"""What 20 pictures of each digit teach a run about the rest of a set of pictures.

Usage: python -m benchmarks.fine_tuning RUN FOLDER
"""

import sys
import tempfile

import numpy as np
import pandas as pd

import digit_keras as dk
from benchmarks.contenders import Result
from benchmarks.turns import in_turns, markdown
from digit_keras.data.sources import read_labelled


def main(parent: str, folder: str) -> None:
    pictures, _ = read_labelled(folder)
    labels = pd.Series(pictures.labels)

    def fine_tune(seed: int) -> Result:
        chosen = labels.groupby(labels).sample(20, random_state=seed).index
        taught = np.isin(labels.index, chosen)
        data, test_data = ((p.pixels, p.labels) for p in map(pictures.take, (taught, ~taught)))
        with tempfile.TemporaryDirectory() as scratch:
            record = dk.train(
                start_from=parent, data=data, test_data=test_data, seed=seed, reports_dir=scratch
            ).record
        before, after = (record["scores_before"] or {})["test"], record["scores"]["test"]
        assert before and after
        return {
            "before": before["accuracy"],
            "accuracy": after["accuracy"],
            "seconds": record["seconds"]["train"],
        }

    columns = {"Before": "{before:.2%}", "After": "{accuracy:.2%}", "Seconds": "{seconds:.1f}"}
    print(markdown(in_turns({folder: (fine_tune, 5)}), columns))


if __name__ == "__main__":
    main(*sys.argv[1:])
