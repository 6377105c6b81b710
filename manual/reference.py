"""The API reference as Markdown, from the numpydoc docstrings of the exports."""

import html
import inspect
import re
import textwrap
from collections.abc import Callable

import rflex
import rflex.sklearn

# The pages in order, by package. Any other package gets a page under its own name.
TITLES = {
    "generics": "Generic functions",
    "additive": "gam and bam",
    "additive.mixed": "gamm",
    "families": "Families",
    "backfitting": "backfit",
    "mars": "earth",
    "neural": "nnet and multinom",
    "pursuit": "ppr",
    "trees.cart": "rpart",
    "trees.classic": "tree",
    "trees.forest": "randomForest",
    "trees.boosting": "gbm",
    "linear": "lm and glm",
    "selection": "Choosing among models",
    "effects": "Plots of effects",
    "smoothers": "Smoothers",
    "series": "Time series",
    "design": "Formulas and missing values",
    "base": "Base R",
    "datasets": "Data sets",
    "rfiles": "R's files",
    "saving": "Saved models",
    "sklearn": "scikit-learn",
}
WIDTH = 88
Export = Callable[..., object]


def package_of(export: Export) -> str:
    parts = export.__module__.split(".")[1:]
    return ".".join(parts[:2]) if ".".join(parts[:2]) in TITLES else parts[0]


def fenced(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"


def escaped(text: str) -> str:
    """Only backticks are markup in a docstring."""
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"([*_\[\]\\])", r"\\\1", html.escape(piece, quote=False)) for piece in pieces[::2]]
    return "".join(pieces)


def prose(text: str) -> str:
    blocks = text.split("\n\n")
    return "\n\n".join(
        fenced(re.sub(r"(?m)^[= ]+$", "", block).strip("\n"), "text")
        if block.startswith(("==", " "))
        else escaped(block)
        for block in blocks
    )


def definitions(text: str) -> str:
    """Each unindented line is a term, as `name : type` or a type alone, and the indented lines below describe it."""
    items = []
    for term, description in re.findall(r"(?m)^(\S.*)((?:\n+ .*)*)", text):
        names, _, kind = term.partition(" : ")
        head = (names if "`" in names else f"`{names}`") + (f" *{escaped(kind)}*" if kind else "")
        items.append(head + (f"\n: {escaped(' '.join(description.split()))}" if description else ""))
    return "\n\n".join(items)


def citations(text: str) -> str:
    starts = re.split(r"\n\n|(?<=\.)\n(?=.*\(\d{4}\))", text)
    return "\n".join(f"- {escaped(' '.join(citation.split()))}" for citation in starts)


def default_text(value: object) -> str:
    if value is None or isinstance(value, str | int | float | tuple):
        return repr(value)
    return getattr(value, "__name__", None) or getattr(value, "family", "...")


def signature(name: str, export: Export) -> str:
    """Names and defaults. The types are under Parameters, in words."""
    parameters = inspect.signature(export).parameters.values()
    words = []
    for parameter in parameters:
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = "" if parameter.default is parameter.empty else f"={default_text(parameter.default)}"
        words.append(stars + parameter.name + default)
    return textwrap.fill(f"{name}({', '.join(words)})", WIDTH, subsequent_indent="    ", break_on_hyphens=False)


SECTIONS = {
    "Parameters": definitions,
    "Returns": lambda text: prose(text) if text.endswith(".") and "\n " not in text else definitions(text),
    "Raises": definitions,
    "References": citations,
    "Examples": lambda text: fenced(text, "pycon"),
}


def entry(name: str, export: Export) -> str:
    summary, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.getdoc(export))
    blocks = [fenced(signature(name, export), "python"), prose(summary)]
    for title, text in zip(sections[::2], sections[1::2]):
        blocks += [f"**{title}**", SECTIONS.get(title, prose)(text)]
    return "\n\n".join(blocks)


def reference_pages() -> dict[str, str]:
    """The text of an index and of a page for each package, by path."""
    packages: dict[str, dict[str, Export]] = {package: {} for package in TITLES}
    for module in (rflex, rflex.sklearn):
        for name in sorted(module.__all__, key=str.casefold):
            packages.setdefault(package_of(getattr(module, name)), {})[name] = getattr(module, name)
    index = [
        "# Reference",
        "`from rflex import *` gives every name here but the estimators, which are in `rflex.sklearn`.",
    ]
    pages = {}
    for package, exports in packages.items():
        title = TITLES.get(package, package)
        blocks = [f"# {title}"]
        for name, export in exports.items():
            is_alias = name != export.__name__ and exports.get(export.__name__) is export
            text = f"Another name for [`{export.__name__}`](#{export.__name__})." if is_alias else entry(name, export)
            # An explicit anchor, since R has names that differ only in case.
            blocks += [f"## `{name}` {{#{name}}}", text]
        pages[f"reference/{package}.md"] = "\n\n".join(blocks)
        index += [f"## {title}", ", ".join(f"[`{name}`]({package}.md#{name})" for name in exports)]
    return {"reference/index.md": "\n\n".join(index), **pages}
