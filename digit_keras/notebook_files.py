"""The notebooks that come with the package."""

from pathlib import Path

from digit_keras.errors import RunError
from digit_keras.files import write_text


def notebooks_folder() -> Path:
    """A wheel has the notebooks inside the package, and a checkout has them beside it."""
    package = Path(__file__).parent
    return inside if (inside := package / "notebooks").is_dir() else package.parent / "notebooks"


def copy_notebooks(folder: str | Path) -> list[Path]:
    """Copy the notebooks into `folder`, unless that would overwrite someone's changes."""
    texts = {
        Path(folder) / source.name: source.read_text(encoding="utf-8")
        for source in sorted(notebooks_folder().glob("*.ipynb"))
    }
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise RunError(f"{path} exists and differs from ours. Move it, or name another folder.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
