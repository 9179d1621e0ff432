"""A page on which to try a reader: draw, upload or photograph, and see what it makes of that."""

import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from digit_keras.api.predicting import predict
from digit_keras.api.reader import Reader
from digit_keras.errors import DigitKerasError, SettingError
from digit_keras.report.blocks import Note
from digit_keras.report.page import Section
from digit_keras.report.prediction_report import answer_section
from digit_keras.status import notebook_shell

if TYPE_CHECKING:
    import gradio

_LOOPBACK = "127.0.0.1"
# Gradio's page names a script, fonts and icons elsewhere. This has the browser refuse them.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# The sketchpad starts with no tool in hand, so a first stroke would do nothing.
_TAKE_THE_BRUSH = """() => document.addEventListener("pointermove", (event) => {
  const brush = event.target.closest?.("#sketch")?.querySelector("button[aria-label=Brush]");
  if (brush && !brush.dataset.taken) { brush.dataset.taken = true; brush.click(); }
})"""


def launch(reader: Reader, port: int | None) -> "gradio.Blocks":
    if not find_spec("gradio"):
        raise SettingError(
            "The demo needs Gradio, from digit_keras's `demo` extra. In the project's folder, "
            'run: pip install ".[demo]"'
        )
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # it is read as Gradio is imported
    from starlette.middleware import Middleware
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    _ = reader.of_prepared  # so that the first answer does not wait for the model
    page = _page(reader)
    middleware = [
        Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"]),
        Middleware(BaseHTTPMiddleware, dispatch=_with_policy),
    ]
    try:
        page.launch(
            server_name=_LOOPBACK,
            server_port=port,
            share=False,
            inline=bool(notebook_shell()),
            height=720,
            prevent_thread_lock=True,
            quiet=True,
            ssr_mode=False,
            mcp_server=False,
            footer_links=[],
            max_file_size="200mb",
            app_kwargs={"middleware": middleware},
        )
    except OSError as error:
        raise SettingError(
            f"Port {port or 7860} is in use or not allowed. Choose another port."
        ) from error
    return page


async def _with_policy(request: Any, call_next: Any) -> Any:
    response = await call_next(request)
    response.headers["Content-Security-Policy"] = _POLICY
    return response


def _not_read(cause: str) -> str:
    return Section("answer", "Answer", [Note("Not read", cause, warning=True)])._repr_html_()


def _page(reader: Reader) -> "gradio.Blocks":
    import gradio as gr

    one_at_a_time = threading.Lock()

    def answer(picture: Image.Image | str | None) -> str:
        if picture is None:
            return ""
        try:
            with one_at_a_time:
                guesses = predict(reader, picture)
        except DigitKerasError as error:
            return _not_read(str(error).replace(f"{Path(str(picture)).parent}{os.sep}", ""))
        return answer_section(guesses.table, guesses.inputs)._repr_html_()

    what = "a number, or several lines of them" if reader.decoder else "one digit"
    with gr.Blocks(title=reader.name, analytics_enabled=False, delete_cache=(600, 600)) as page:
        gr.HTML(
            Section("demo", reader.name, [f"Write {what}. It stays on this machine."])._repr_html_()
        )
        with gr.Row():
            with gr.Tabs():
                with gr.Tab("Draw"):
                    sketch = gr.Sketchpad(
                        type="pil",
                        image_mode="RGBA",
                        canvas_size=(800, 400) if reader.decoder else (400, 400),
                        brush=gr.Brush(6, ["#1b2430"], color_mode="fixed"),
                        layers=False,
                        transforms=(),
                        show_label=False,
                        format="png",
                        elem_id="sketch",
                    )
                with gr.Tab("Upload or photograph"):
                    photo = gr.Image(
                        type="filepath",
                        image_mode=None,
                        sources=["upload", "webcam", "clipboard"],
                        webcam_options=gr.WebcamOptions(mirror=False),
                        show_label=False,
                        height=400,
                        elem_id="photo",
                    )
            shown = gr.HTML()
        last: dict[str, Any] = {"trigger_mode": "always_last", "show_progress": "hidden"}
        sketch.change(lambda drawn: answer(drawn and drawn["composite"]), sketch, shown, **last)
        upload = photo.change(answer, photo, shown, **last)
        upload.failure(
            lambda: _not_read("Give a PNG, JPEG, WebP, BMP, TIFF or GIF picture."), None, shown
        )
        page.load(js=_TAKE_THE_BRUSH)
    return page
