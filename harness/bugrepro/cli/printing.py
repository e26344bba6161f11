"""Prints a summary: in colour and to the width of a terminal, or as plain text into a pipe."""

from typing import TextIO

from bugrepro.results.text.document import Document, plain_text


def show(document: Document, stream: TextIO) -> None:
    if not stream.isatty():
        stream.write(document.text())
        return
    from rich import console, table, text  # slow to load

    terminal = console.Console(file=stream, highlight=False)
    for number, block in enumerate(document.blocks):
        terminal.line(min(number, 1))
        if block.kind != "table":
            terminal.out(plain_text(block), style="bold" if block.kind == "heading" else None)
            continue
        grid = table.Table.grid(padding=(0, 2, 0, 0))
        # Only the last column gives way, and keeps its start.
        for _ in block.rows[0][:-1]:
            grid.add_column(no_wrap=True)
        for row in block.rows:
            grid.add_row(*(text.Text(w.text, w.style, no_wrap=not block.wrap) for w in row))
        terminal.print(grid)
