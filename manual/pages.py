"""MkDocs hooks that gather the site's pages. Each keeps its path in the repository, so that its links work in both."""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from reference import reference_pages

ROOT = Path(__file__).resolve().parent.parent
OUTSIDE_DOCS = ("README.md", "CHANGELOG.md", "manual/style.css", "vignettes/README.md", "vignettes/rendered/*")
LINK = re.compile(r"\]\(([^)#:]+)[)#]")
EQUATION = re.compile(r'(?s)(\w?)<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\2>')


def linked_from(page: Path) -> list[Path]:
    """The repository's files that a page links to, in the order of the last link to each."""
    targets = [(page.parent / target).resolve() for target in LINK.findall(page.read_text(encoding="utf-8"))]
    return [path for path in dict.fromkeys(targets[::-1]) if path.is_file() and path.is_relative_to(ROOT)][::-1]


def uri_of(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()


def pages_in(folder: str, index: str) -> list[str]:
    """A folder's pages in the order of the links in `index`, and then those that it leaves out."""
    pages = sorted((ROOT / folder).rglob("*.md"))
    return [uri_of(page) for page in dict.fromkeys(linked_from(ROOT / index) + pages) if page in pages]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    paths = [path for pattern in ("docs/**/*", *OUTSIDE_DOCS) for path in ROOT.glob(pattern) if path.is_file()]
    for path in paths:  # grows, by the licence, the scripts and whatever else a page links to
        if path.suffix == ".md":
            paths += [target for target in linked_from(path) if target not in paths]
    reference = reference_pages()
    config.nav = [
        {"Home": "README.md"},
        {"Manual": pages_in("docs", "README.md")},
        {"Vignettes": ["vignettes/README.md", *pages_in("vignettes/rendered", "vignettes/README.md")]},
        {"Reference": list(reference)},
        {"Changelog": "CHANGELOG.md"},
    ]
    return Files(
        [file for file in files if file.src_dir != config.docs_dir]
        + [File(uri_of(path), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
        + [File.generated(config, uri, content=text) for uri, text in reference.items()]
    )


def equation(found: re.Match[str]) -> str:
    letter, tag, latex = found.groups()
    if letter:  # R's `$`, as in table(d$g, d$f)
        return f"{letter}${latex}$"
    return convert(html.unescape(latex), display="block" if tag == "div" else "inline")


def on_page_content(content: str, **_: object) -> str:
    """Show what GitHub shows: equations, as MathML that needs no script, and a table's escaped `|` as `|`."""
    content = EQUATION.sub(equation, content)
    return re.sub(r"(?s)<td.*?</td>", lambda cell: cell[0].replace("\\|", "|"), content)
