"""Strings on a terminal: their widths, padding, escapes and wrapping."""

import re
import unicodedata
from collections.abc import Iterable

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r", "\a": "\\a", "\b": "\\b", "\f": "\\f", "\v": "\\v"}
_NEEDS_ESCAPE = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SENTENCE_END = re.compile(r"""[.?!][)"']?$""")


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def display_width(text: str) -> int:
    """R's `nchar(text, "width")`."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def widest(texts: Iterable[str]) -> int:
    return max(map(display_width, texts), default=0)


def pad(text: str, width: int, justify: str = "left") -> str:
    """Fill up to a display width; `justify` is "left", "right" or "centre"."""
    spare = width - display_width(text)
    before = 0 if justify == "left" else spare if justify == "right" else spare // 2
    return " " * before + text + " " * (spare - before)


def format_strings(texts: Iterable[str], justify: str = "left", width: int = 0) -> list[str]:
    """R's `format` of strings: all padded to one display width."""
    texts = list(texts)
    if justify != "centre" and "".join(texts).isascii():
        width = max(width, max(map(len, texts), default=0))
        fill = str.ljust if justify == "left" else str.rjust
        return [fill(text, width) for text in texts]
    width = max(width, widest(texts))
    return [pad(text, width, justify) for text in texts]


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return _ESCAPES.get(found[0]) or (f"\\{code:03o}" if code < 0x80 else f"\\u{code:04x}")


def encode_string(text: str, quote: bool = False) -> str:
    """R's `encodeString`: the text as `print` shows it."""
    if "\\" in text or not text.isprintable():
        text = _NEEDS_ESCAPE.sub(_escape, text)
    return '"' + text.replace('"', '\\"') + '"' if quote else text


def wrap_text(text: str, width: float = 72, indent: int = 0, exdent: int = 0) -> list[str]:
    """R's `strwrap`: lines shorter than `width`. Two spaces after a sentence stay, and blank lines part paragraphs."""
    lines: list[str] = []
    for paragraph in re.split(r"\n[ \t\n]*\n", text):
        line, space = " " * indent, ""
        for word, blanks in re.findall(r"([^ \t\n]+)([ \t\n]*)", paragraph):
            if space and display_width(line + space + word) >= width:
                lines.append(line)
                line, space = " " * exdent, ""
            line += space + word
            space = "  " if len(blanks) > 1 and _SENTENCE_END.search(word) else " "
        lines += [line if space else "", ""]
    return lines[:-1]
