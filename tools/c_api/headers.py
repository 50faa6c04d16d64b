"""Reads the public C++ headers with libclang."""

import sys
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, Config, Cursor, CursorKind, Diagnostic, Index


def public_declarations(headers: list[Path], flags: list[str]) -> list[Cursor]:
    """What the headers declare in namespace trefoil, outside `detail`. Each follows those that it uses."""
    libraries = Path(sys.prefix) / "lib"
    Config.set_library_path(str(libraries))
    includes = libraries.glob("clang/*/include")
    source = "".join(f'#include "{header}"\n' for header in headers)
    flags = ["-std=c++23", "-fparse-all-comments", *flags, *(f"-I{folder}" for folder in includes)]
    unit = Index.create().parse("all.cpp", flags, [("all.cpp", source)])
    if errors := [str(found) for found in unit.diagnostics if found.severity >= Diagnostic.Error]:
        sys.exit("\n".join(errors))
    roots = [cursor for cursor in unit.cursor.get_children() if cursor.spelling == "trefoil"]
    return [cursor for root in roots for cursor in flattened(root)]


def flattened(cursor: Cursor) -> Iterator[Cursor]:
    if cursor.kind != CursorKind.NAMESPACE:
        yield cursor
    elif cursor.spelling != "detail":
        for child in cursor.get_children():
            yield from flattened(child)


def members(cursor: Cursor, *kinds: CursorKind) -> list[Cursor]:
    """The public members of a type, or the parameters of a function: all, or those of the given kinds."""
    return [
        child
        for child in cursor.get_children()
        if child.access_specifier != AccessSpecifier.PRIVATE and (child.kind in kinds or not kinds)
    ]


def qualified(cursor: Cursor) -> str:
    """Its name as code in namespace trefoil spells it."""
    parent = cursor.semantic_parent
    outermost = parent.spelling == "trefoil" or parent.kind == CursorKind.TRANSLATION_UNIT
    return str(cursor.spelling if outermost else f"{qualified(parent)}::{cursor.spelling}")


def source_of(cursor: Cursor) -> bytes:
    return Path(cursor.location.file.name).read_bytes()


def initialiser(cursor: Cursor) -> str:
    """The default of a field or a parameter as it is written, or an empty string."""
    text = source_of(cursor)[cursor.extent.start.offset : cursor.extent.end.offset]
    return text.decode().partition("=")[2].strip()


def comments(cursor: Cursor) -> tuple[list[str], str]:
    """The lines of the comment above a declaration, and the comment after it."""
    found = cursor.raw_comment or ""
    lines = [line.strip().lstrip("/<").strip() for line in found.splitlines()]
    if found.startswith("///<"):
        return [], " ".join(lines)
    # libclang misses one that comes as well as a comment above, or on a later line than the name.
    last_line = source_of(cursor).decode().splitlines()[cursor.extent.end.line - 1]
    return lines, last_line.partition("///<")[2].strip()
