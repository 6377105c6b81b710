"""Runs each vignette in an IPython kernel, and writes its text, output and figures to rendered/: `make vignettes`."""

import base64
import os
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from nbformat import NotebookNode

FOLDER = Path(__file__).parent
VIGNETTES = sorted(FOLDER.glob("[0-9]*_*.py"))


def execute(notebook: NotebookNode) -> None:
    """Fill in a notebook's outputs, with figures shown inline as in Jupyter."""
    client = NotebookClient(notebook, kernel_name="python3", extra_arguments=["--log-level=ERROR"])
    client.execute(env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"})


def render(vignette: Path) -> tuple[str, dict[str, bytes]]:
    """The Markdown page of a vignette, and its figures by file name."""
    notebook = jupytext.read(vignette)
    execute(notebook)
    blocks, figures = [], {}
    for cell in notebook.cells:
        blocks.append(f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source)
        printed = ""
        for output in [*cell.get("outputs", []), {}]:
            if output.get("name") == "stdout":
                printed += output["text"]
                continue
            if printed:
                blocks.append("```text\n" + "\n".join(map(str.rstrip, printed.strip("\n").split("\n"))) + "\n```")
                printed = ""
            if image := output.get("data", {}).get("image/png"):
                name = f"{vignette.stem}-{len(figures) + 1}.png"
                figures[name] = base64.b64decode(image)
                blocks.append(f"![Figure {len(figures)}]({name})")
    return "\n\n".join(blocks) + "\n", figures


if __name__ == "__main__":
    rendered = FOLDER / "rendered"
    rendered.mkdir(exist_ok=True)
    for path in VIGNETTES:
        page, images = render(path)
        (rendered / f"{path.stem}.md").write_text(page, encoding="utf-8")
        for file_name, content in images.items():
            (rendered / file_name).write_bytes(content)
