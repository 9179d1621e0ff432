"""A real kernel, run cell by cell as in an editor."""

import time
from dataclasses import dataclass, field

import pytest
from jupyter_client.manager import start_new_kernel


@dataclass
class Outputs:
    text: str = ""
    error: str = ""
    statuses: list[str] = field(default_factory=list)


class Kernel:
    def __init__(self, folder):
        self.manager, self.client = start_new_kernel(cwd=folder)

    def run(self, source, stop_when=None):
        """With `stop_when`, Stop is pressed just after the status line starts with that."""
        outputs = Outputs()

        def on_output(message):
            content = message["content"]
            outputs.text += content.get("text", "")
            outputs.error += "\n".join(content.get("traceback", []))
            if shown := content.get("data", {}).get("text/plain"):
                is_new = not any(status.startswith(stop_when or "") for status in outputs.statuses)
                outputs.statuses.append(shown)
                if stop_when and is_new and shown.startswith(stop_when):
                    time.sleep(0.1)
                    self.manager.interrupt_kernel()

        self.client.execute_interactive(
            source, output_hook=on_output, timeout=300, stop_on_error=False
        )
        return outputs


@pytest.fixture
def kernel(tmp_path):
    started = Kernel(tmp_path)
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)
