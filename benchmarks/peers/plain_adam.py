"""Our default network under plain Keras and Adam, for a given time. Prints one line of JSON."""

import argparse
import json
import time
from typing import Any

import numpy as np

import digit_keras as dk  # isort: skip
import keras


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="an .npz with x_train, y_train and so on")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data = np.load(args.data)
    train, test = (data[f"x_{part}"][..., None] / np.float32(255) for part in ("train", "test"))
    keras.utils.set_random_seed(args.seed)

    def stop_in_time(batch: int, logs: Any) -> None:
        model.stop_training = time.perf_counter() - start > args.seconds

    start = time.perf_counter()
    model = dk.models.fast()
    model.compile("adam", "sparse_categorical_crossentropy", steps_per_execution=4)
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=stop_in_time)
    model.fit(train, data["y_train"], 128, epochs=100_000, callbacks=[clock], verbose=0)
    seconds = time.perf_counter() - start
    right = model.predict(test, 500, verbose=0).argmax(axis=1) == data["y_test"]
    print(json.dumps({"seconds": seconds, "accuracy": right.mean()}))


if __name__ == "__main__":
    main()
