"""What a Keras user starts from: the settings of keras.io's MNIST convnet. Prints one JSON line."""

import argparse
import json
import time

import keras
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="an .npz with x_train, y_train and so on")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data = np.load(args.data)
    train, test = (data[f"x_{part}"][..., None] / np.float32(255) for part in ("train", "test"))
    keras.utils.set_random_seed(args.seed)

    start = time.perf_counter()
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for width in (32, 64):
        model.add(keras.layers.Conv2D(width, 3, activation="relu"))
        model.add(keras.layers.MaxPooling2D())
    model.add(keras.layers.Flatten())
    model.add(keras.layers.Dropout(0.5))
    model.add(keras.layers.Dense(10, activation="softmax"))
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(train, data["y_train"], batch_size=128, epochs=15, validation_split=0.1, verbose=0)
    seconds = time.perf_counter() - start

    guesses = model.predict(test, batch_size=500, verbose=0).argmax(axis=1)
    print(json.dumps({"seconds": seconds, "accuracy": np.mean(guesses == data["y_test"])}))


if __name__ == "__main__":
    main()
