"""Where R's `print` puts cells that are already text. Each function returns lines."""

from collections.abc import Sequence

from rflex.formatting.strings import display_width, format_strings, pad, widest

LINE_WIDTH = 80


def vector_lines(cells: Sequence[str], right: bool = True, gap: int = 1, width: int = LINE_WIDTH) -> list[str]:
    """Fields of one width, each line led by the position of its first."""
    fields = format_strings(cells, "right" if right else "left")
    margin, space = len(f"[{len(cells)}]"), " " * gap
    per_line = max(1, (width - margin) // max(1, display_width(fields[0]) + gap))
    return [
        f"[{start + 1}]".rjust(margin) + space + space.join(fields[start : start + per_line])
        for start in range(0, len(fields), per_line)
    ]


def named_vector_lines(cells: Sequence[str], names: Sequence[str], gap: int = 1, width: int = LINE_WIDTH) -> list[str]:
    """Lines of names and of values in turn."""
    fields, count, space = format_strings([*names, *cells], "right"), len(cells), " " * gap
    per_line = max(1, width // max(1, display_width(fields[0]) + gap))
    return [
        space.join(fields[offset + start : offset + min(start + per_line, count)]) + space
        for start in range(0, count, per_line)
        for offset in (0, count)
    ]


def matrix_lines(
    columns: Sequence[Sequence[str]],
    row_names: Sequence[str],
    column_names: Sequence[str] | None = None,
    *,
    right: bool = True,
    gap: int = 1,
    titles: tuple[str, str] | None = None,
    width: int = LINE_WIDTH,
) -> list[str]:
    """Columns under their names, in blocks that fit. `titles` names the variables of the rows and of the columns."""
    justify, space, corner = "right" if right else "left", " " * gap, ""
    if titles:
        corner = titles[0]
        indent = " " * max(2, display_width(corner) - widest(row_names))
        row_names = [indent + name for name in row_names]
    margin = format_strings([corner, *row_names])
    margin_width = display_width(margin[0])
    blocks: list[list[list[str]]] = [[margin]]
    used = margin_width
    for position, cells in enumerate(columns):
        name = f"[,{position + 1}]" if column_names is None else column_names[position]
        column = format_strings([name, *cells], justify)
        needed = display_width(column[0]) + gap
        if position and used + needed >= width:
            blocks.append([margin])
            used = margin_width
        blocks[-1].append(column)
        used += needed
    heading = [pad("", margin_width) + titles[1]] if titles else []
    return [line for block in blocks for line in (*heading, *map(space.join, zip(*block)))]


def default_row_names(count: int, total: int | None = None) -> list[str]:
    """`[1,]` and so on, for the first `count` of `total` rows."""
    margin = len(f"[{(total or count) + 1},]")
    return [f"[{row},]".rjust(margin) for row in range(1, count + 1)]
