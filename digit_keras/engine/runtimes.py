"""Each export format: how to write a model in it, and how its own runtime runs the result."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from digit_keras.records.exports import (
    INPUT,
    OUTPUT,
    Runner,
    attach_to_litert,
    attach_to_onnx,
    load_litert,
    load_onnx,
)

_ONNX_OPSET = 17
# These scale the pixels and join the members. In eight bits, small values would round to zero.
_KEPT_IN_FLOAT = [
    *("REDUCE_MAX", "REDUCE_MIN", "LESS", "SELECT_V2", "MUL", "DIV", "ADD", "SUB"),
    *("MAXIMUM", "MINIMUM", "ROUND", "SOFTMAX", "LOGISTIC", "LOG"),
]


@dataclass(frozen=True)
class Format:
    title: str
    runtime: str
    write: Callable[[keras.Model, Path, np.ndarray], None]
    """Takes the model, the path, and pictures such as the model will meet."""
    load: Callable[[Path], Runner]
    attach: Callable[[Path, str], None] | None
    """Has the written file carry a text."""
    quantised: bool = False


def _traced(function: Callable[[Any], Any], model: keras.Model) -> Any:
    pixels = tf.TensorSpec(model.input_shape, tf.float32, name=INPUT)
    return tf.function(function, input_signature=[pixels], autograph=False)


def _write_saved_model(model: keras.Model, path: Path, pictures: np.ndarray) -> None:
    # Only the weights are tracked: dropout's random state would be a variable for LiteRT to hold.
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    module.serve = _traced(lambda pixels: model(pixels, training=False), model)
    named = _traced(lambda pixels: {OUTPUT: module.serve(pixels)}, model)
    tf.saved_model.save(module, path, signatures=named)


def _load_saved_model(path: Path) -> Runner:
    loaded = tf.saved_model.load(path)
    return lambda pixels: loaded.signatures["serving_default"](**{INPUT: pixels})[OUTPUT].numpy()


def _write_onnx(model: keras.Model, path: Path, pictures: np.ndarray) -> None:
    import tf2onnx

    function = _traced(lambda pixels: {OUTPUT: model(pixels, training=False)}, model)
    tf2onnx.convert.from_function(
        function,
        function.input_signature,
        opset=_ONNX_OPSET,
        custom_op_handlers={"Erfc": (_erfc_as_erf, ["Erfc"])},
        output_path=str(path),
    )


def _erfc_as_erf(graph: Any, node: Any, name: str, args: Any) -> None:
    """TensorFlow's GELU uses erfc, which ONNX lacks: it is 1 - erf."""
    erf = graph.make_node("Erf", node.input[:1])
    one = graph.make_const(f"{name}/one", np.float32(1))
    node.type = "Sub"
    graph.replace_inputs(node, [one.output[0], erf.output[0]])


def _write_litert(model: keras.Model, path: Path, pictures: np.ndarray, *, int8: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write_saved_model(model, Path(folder), pictures)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        # Keras's own export also allows TensorFlow's operations, which a phone does not have.
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        path.write_bytes(_quantised(converter, pictures) if int8 else converter.convert())


def _quantised(converter: Any, pictures: np.ndarray) -> bytes:
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([picture[None]] for picture in pictures)
    # Only the debugger can keep chosen operations in float.
    options = tf.lite.experimental.QuantizationDebugOptions(denylisted_ops=_KEPT_IN_FLOAT)
    debugger = tf.lite.experimental.QuantizationDebugger(converter=converter, debug_options=options)
    return debugger.get_nondebug_quantized_model()


def _litert(title: str, *, int8: bool) -> Format:
    return Format(
        title,
        "LiteRT",
        partial(_write_litert, int8=int8),
        lambda path: load_litert(path.read_bytes())[0],
        attach_to_litert,
        quantised=int8,
    )


FORMATS = {
    "onnx": Format(
        "ONNX",
        "ONNX Runtime",
        _write_onnx,
        lambda path: load_onnx(path.read_bytes())[0],
        attach_to_onnx,
    ),
    "litert": _litert("LiteRT", int8=False),
    "litert-int8": _litert("LiteRT int8", int8=True),
    "savedmodel": Format("SavedModel", "TensorFlow", _write_saved_model, _load_saved_model, None),
}
