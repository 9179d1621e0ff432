"""ONNX and LiteRT files: running one, and what it carries so that it can stand alone."""

import base64
import io
import json
import zipfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from digit_keras.errors import RunError

INPUT, OUTPUT = "pixels", "probabilities"
FORMAT = 1
_KEY = "digit_keras.json"

Runner = Callable[[np.ndarray], np.ndarray]


class Description(TypedDict):
    """docs/export.md explains each."""

    classes: list[str]
    preparation: dict[str, Any]
    numbers: dict[str, Any] | None
    orientation: list[list[int]]


def carried(description: Description, prepared_model: bytes) -> str:
    """`prepared_model` is a second model in the file's format, if its own prepares the pixels."""
    model = base64.b64encode(prepared_model).decode() or None
    return json.dumps({"format": FORMAT, **description, "prepared_model": model})


def attach_to_onnx(path: Path, text: str) -> None:
    import onnx

    model = onnx.load(path, "protobuf")
    onnx.helper.set_model_props(model, {_KEY: text})
    onnx.save(model, path, "protobuf")


def attach_to_litert(path: Path, text: str) -> None:
    """A zip after the model is where LiteRT's own tools put the files that go with it."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_KEY), text)


def load_onnx(content: bytes) -> tuple[Runner, str | None]:
    """The model as a function, and the text that it carries."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Spinning threads would take a core from the finding of the next picture's writing.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    text = session.get_modelmeta().custom_metadata_map.get(_KEY)
    return lambda pixels: session.run([OUTPUT], {INPUT: pixels})[0], text


def load_litert(content: bytes) -> tuple[Runner, str | None]:
    from ai_edge_litert.interpreter import Interpreter

    run, text = Interpreter(model_content=content).get_signature_runner(), None
    if (
        zipfile.is_zipfile(file := io.BytesIO(content))
        and (entry := zipfile.Path(file, _KEY)).exists()
    ):
        text = entry.read_text(encoding="utf-8")
    return lambda pixels: run(**{INPUT: pixels})[OUTPUT], text


def open_file(path: Path) -> tuple[Runner, Description]:
    """The file's model for prepared pictures, and its description."""
    if not path.is_file():
        raise RunError(f"{path} is not a file. Name an exported .onnx or .tflite file.")
    content = path.read_bytes()
    is_litert = content[4:8] == b"TFL3"
    load, package = (load_litert, "ai-edge-litert") if is_litert else (load_onnx, "onnxruntime")
    if not find_spec(package.replace("-", "_")):
        raise RunError(f"Reading with {path} needs {package}. Run: pip install {package}")
    try:
        run, text = load(content)
        description = json.loads(text or "null")
        if description and description["format"] <= FORMAT and description["prepared_model"]:
            run, _ = load(base64.b64decode(description["prepared_model"]))
    except Exception as error:  # the runtimes share no class of error
        raise RunError(
            f"{path} is damaged, or is not an ONNX or LiteRT model. Name a run's folder, or a "
            "file that digit-keras export wrote."
        ) from error
    if not description:
        raise RunError(
            f"{path} does not carry its classes and preparation. Write it again with "
            "digit-keras export."
        )
    if description["format"] > FORMAT:
        raise RunError(f"{path} is from a newer digit_keras. Upgrade digit_keras to read with it.")
    return run, description
