"""Writes the C header, and the functions behind it, from the public C++ headers.

This file chooses C's names and types. The templates in core/c_api convert the values.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Type, TypeKind
from headers import comments, initialiser, members, public_declarations, qualified

HERE = Path(__file__).resolve().parent
CORE = HERE.parents[1] / "core"
HEADER = CORE / "include/trefoil/trefoil_c.h"
FUNCTIONS = CORE / "c_api/generated.inc"
NOTICE = "// Generated from the C++ headers by `tools/dev c-api`. Do not edit.\n"
INTEROP = ("vulkan", "opencl", "cuda")

# C has no overloads, and one name space for types and functions. The keys end in the parameters' names.
RENAMED = {
    "Device::info()": "get_info",
    "KvCache::rows(layer)": "get_rows",
    "Tensor::Tensor(buffer, dtype, shape, strides, offset)": "make_strided",
    "list_devices(api)": "list_devices_of",
    "name_of(api)": "name_of_api",
    "name_of(container)": "name_of_container",
    "name_of(dtype)": "name_of_dtype",
    "name_of(type)": "name_of_weight_type",
}
# What only C++ has a use for, and what only Trefoil's own tools do.
LEFT_OUT = re.compile(r"Dims::.*|(.*::)?operator.*|Op::ladder|Op::sources")

# Types that header.in declares, by their name in C++.
BY_HAND = {
    "PFN_vkGetInstanceProcAddr": "trefoil_vulkan_lookup",
    "Memory": "trefoil_memory",
    "mutex": "trefoil_mutex",
}


@dataclass(frozen=True)
class Mapped:
    """A C++ type, and the type that stands for it in C."""

    cpp: str
    c: str
    kind: str = "same"  # or "converted", "struct" (passed by pointer), "handle"
    owns: bool = False  # It points to memory of its own, so as a result it has to be freed.

    @property
    def word(self) -> str:
        return "string" if "char" in self.c else self.c.removeprefix("trefoil_").removesuffix("_t")


def c_name(cpp: str) -> str:
    """trefoil_attention_args for AttentionDesc::Args."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]", cpp.replace("Desc::", "::").replace("DType", "Dtype"))
    return "_".join(["trefoil", *words]).lower()


def documented(cursor: Cursor, line: str) -> str:
    """A declaration with the cursor's comments. A function's go above it, since it takes more room in C."""
    above, after = comments(cursor)
    if after and cursor.kind == CursorKind.CXX_METHOD:
        above, after = [*above, after], ""
    return "".join(f"/// {text}\n" for text in above) + (f"{line} ///< {after}\n" if after else f"{line}\n")


@dataclass
class Writer:
    header: str = ""
    functions: str = ""
    known: dict[str, Mapped] = field(default_factory=dict)
    op_names: dict[str, Mapped] = field(default_factory=dict)  # Op, Desc and Args, within one op.
    op_methods: list[Cursor] = field(default_factory=list)

    def map(self, of: Type) -> Mapped:
        declaration = of.get_declaration()
        name = declaration.spelling
        spelled = of.spelling.removeprefix("const ")
        if of.kind == TypeKind.LVALUEREFERENCE:
            return self.map(of.get_pointee())
        if in_op := self.op_names.get(spelled.partition("<")[0]):
            return in_op
        if name in BY_HAND:
            return Mapped(spelled, BY_HAND[name])
        if name in ("string", "string_view"):
            return Mapped(f"std::{name}", "const char *", "converted", owns=name == "string")
        if name in ("Result", "expected"):
            return self.map(of.get_template_argument_type(0))
        if name == "Status":
            return Mapped("void", "void")
        if name in ("optional", "vector", "span"):
            return self.container(name, of.get_template_argument_type(0))

        canonical = of.get_canonical()
        if canonical.kind == TypeKind.POINTER:
            return Mapped(spelled, self.pointer_to(canonical.get_pointee()))
        if canonical.kind in (TypeKind.RECORD, TypeKind.ENUM):
            if (cpp := qualified(canonical.get_declaration())) not in self.known:
                sys.exit(f"{of.spelling} has no form in C; see Writer.map")
            return self.known[cpp]
        return Mapped(spelled, spelled.removeprefix("std::"))

    def pointer_to(self, target: Type) -> str:
        """A driver's type goes by its tag, so that the C header needs none of the drivers' headers."""
        const = "const " if target.is_const_qualified() else ""
        name = target.get_declaration().spelling
        if name in BY_HAND or target.kind != TypeKind.RECORD:
            return f"{const}{self.map(target).c} *"
        self.declare_once(f"struct {name};\n")
        return f"{const}struct {name} *"

    def container(self, template: str, of: Type) -> Mapped:
        const = "const " if template == "span" and of.is_const_qualified() else ""
        if of.get_declaration().spelling == "byte":
            c = "trefoil_writable_bytes" if template == "span" and not const else "trefoil_bytes"
            return Mapped(f"std::{template}<{const}std::byte>", c, "converted", owns=True)
        item = self.map(of)
        if template == "optional":
            c, body = f"trefoil_optional_{item.word}", f"bool set; {item.c} value;"
        else:
            pointer = f"{item.c} const *" if "*" in item.c else f"const {item.c} *"
            c, body = f"trefoil_{item.word}_list", f"{pointer}data; size_t size;"
        self.declare_once(f"\ntypedef struct {c} {{ {body} }} {c};\n\n")
        return Mapped(
            f"std::{template}<{const}{item.cpp}>", c, "converted", item.owns or template != "optional"
        )

    def declare_once(self, text: str) -> None:
        if text not in self.header:
            self.header += text

    def add(self, cursor: Cursor) -> None:
        if LEFT_OUT.fullmatch(qualified(cursor)):
            return
        match cursor.kind:
            case CursorKind.ENUM_DECL:
                self.add_enum(cursor)
            case CursorKind.STRUCT_DECL:
                self.add_struct(cursor)
            case CursorKind.CLASS_DECL:
                self.add_handle(cursor, qualified(cursor))
                for member in members(cursor):
                    self.add(member)
            case CursorKind.CLASS_TEMPLATE:
                self.op_methods = members(cursor, CursorKind.CXX_METHOD)
                self.header += "\n" + documented(cursor, "").replace("///", "//")
            case CursorKind.TYPE_ALIAS_DECL if cursor.underlying_typedef_type.spelling.startswith("Op<"):
                self.add_op(cursor)
            case CursorKind.VAR_DECL:
                self.add_constant(cursor)
            case CursorKind.FUNCTION_DECL | CursorKind.CXX_METHOD | CursorKind.CONSTRUCTOR:
                if not cursor.is_default_method():
                    self.add_function(cursor, self.known.get(qualified(cursor.semantic_parent)))

    def add_enum(self, cursor: Cursor) -> None:
        """An integer type, since a C enum has no fixed size and Rust's may hold no other value."""
        cpp = qualified(cursor)
        c = c_name(cpp)
        values = members(cursor, CursorKind.ENUM_CONSTANT_DECL)
        assert [value.enum_value for value in values] == list(range(len(values))), cpp
        self.known[cpp] = Mapped(cpp, c, "converted")
        self.header += "\n" + documented(cursor, f"typedef uint32_t {c};") + "enum {\n"
        last_comment = None
        for value in values:
            line = f"{c}_{value.spelling} = {value.enum_value},".upper()
            # libclang gives a comment to all the values after it.
            self.header += f"{line}\n" if value.raw_comment == last_comment else documented(value, line)
            last_comment = value.raw_comment
        self.header += "};\n\n"
        self.functions += f'\ntemplate <> constexpr EnumInfo enum_info<{cpp}>{{"{c}", {len(values)}}};\n'

    def add_struct(self, cursor: Cursor) -> None:
        for nested in members(cursor, CursorKind.VAR_DECL, CursorKind.STRUCT_DECL):
            self.add(nested)
        cpp = qualified(cursor)
        c = c_name(cpp)
        body, visits, owns = "", "", False
        for member in members(cursor, CursorKind.FIELD_DECL):
            name, item, suffix = member.spelling, member.type, ""
            if item.get_declaration().spelling == "array":
                item = item.get_template_argument_type(0)
                suffix = f"[{member.type.get_size() // item.get_size()}]"
            if (default := initialiser(member)) not in ("", "0", "false", "nullptr", "VK_NULL_HANDLE"):
                suffix += f" /* = {default} */"
            mapped = self.map(item)
            assert not (mapped.owns and default), f"{cpp}::{name} must start empty; see `defaults`"
            owns |= mapped.owns
            body += documented(member, f"{mapped.c} {name}{suffix};")
            visits += f'visit("{name}", c.{name}, cpp.{name});'
        self.known[cpp] = Mapped(cpp, c, "struct", owns)
        self.header += "\n" + documented(cursor, f"typedef struct {c} {{") + f"{body}}} {c};\n"
        self.header += f"{c} {c}_default(void);\n"
        self.functions += (
            f"\ntemplate <> struct Fields<{cpp}> {{"
            f"static void each(auto &c, auto &cpp, auto visit) {{ {visits} }} }};\n"
            f'extern "C" {c} {c}_default() {{ return defaults<{c}, {cpp}>(); }}\n'
        )
        for method in members(cursor, CursorKind.CONSTRUCTOR, CursorKind.CXX_METHOD):
            self.add(method)
        self.header += "\n"

    def add_handle(self, cursor: Cursor, cpp: str) -> Mapped:
        c = c_name(cpp)
        self.known[cpp] = Mapped(cpp, c, "handle")
        self.header += "\n" + documented(cursor, f"typedef struct {c} {c};")
        return self.known[cpp]

    def add_op(self, cursor: Cursor) -> None:
        desc = cursor.underlying_typedef_type.get_template_argument_type(0)
        (args,) = (member for member in members(desc.get_declaration()) if member.spelling == "Args")
        first = not self.op_names
        op = self.add_handle(cursor, qualified(cursor))
        self.op_names = {"Op": op, "Desc": self.map(desc), "Args": self.map(args.type.get_canonical())}
        for method in self.op_methods:
            if not LEFT_OUT.fullmatch(qualified(method)):
                self.add_function(method, op, with_comment=first)

    def add_constant(self, cursor: Cursor) -> None:
        cpp = qualified(cursor)
        declaration = f"const {self.map(cursor.type).c} {c_name(cpp)}"
        self.header += "\n" + documented(cursor, f"extern {declaration};")
        self.functions += f'\nextern "C" {declaration} = {cpp};\n'

    def parameter(self, mapped: Mapped, name: str, const: bool, optional: bool = False) -> tuple[str, str]:
        """Its declaration in C, and the expression that gives its value in C++."""
        if mapped.kind == "handle":
            qualifier = "const " if const else ""
            return f"{qualifier}{mapped.c} *{name}", f'object_at<{qualifier}{mapped.cpp}>({name}, "{name}")'
        if mapped.kind == "struct" and optional:
            reader = f'value_or_default_at<{mapped.cpp}>({name}, "{name}")'
            return f"const {mapped.c} *{name} /* or NULL */", reader
        if mapped.kind == "struct":
            return f"const {mapped.c} *{name}", f'value_at<{mapped.cpp}>({name}, "{name}")'
        if mapped.kind == "converted":
            return f"{mapped.c} {name}", f'value_of<{mapped.cpp}>({name}, "{name}")'
        return f"{mapped.c} {name}", name

    def add_function(self, cursor: Cursor, owner: Mapped | None, with_comment: bool = True) -> None:
        inputs = members(cursor, CursorKind.PARM_DECL)
        pairs = [
            self.parameter(
                self.map(one.type),
                one.spelling,
                const=one.type.get_pointee().is_const_qualified(),
                optional=bool(initialiser(one)),
            )
            for one in inputs
        ]
        parameters = [declaration for declaration, _ in pairs]
        callee = f"{owner.cpp}::{cursor.spelling}" if owner else qualified(cursor)
        name, result = c_name(callee), self.map(cursor.result_type)
        if owner and cursor.kind == CursorKind.CONSTRUCTOR:
            callee, name, result = owner.cpp, f"{owner.c}_make", owner
        elif owner and not cursor.is_static_method():
            declaration, reader = self.parameter(owner, "self", cursor.is_const_method())
            parameters.insert(0, declaration)
            callee = f"{reader}.{cursor.spelling}"
        if renamed := RENAMED.get(f"{qualified(cursor)}({', '.join(one.spelling for one in inputs)})"):
            name = f"{owner.c if owner else 'trefoil'}_{renamed}"

        if result.owns or result.kind == "handle":
            parameters.append(f"{'char' if result.word == 'string' else result.c} **result")
        elif result.c != "void":
            parameters.append(f"{result.c} *result")
        signature = f"trefoil_error *{name}({', '.join(parameters)})"
        self.header += documented(cursor, f"{signature};") if with_comment else f"{signature};\n"

        body = f"[&] {{ return {callee}({', '.join(reader for _, reader in pairs)}); }}"
        target = "" if result.c == "void" else "result, "
        self.functions += f'extern "C" {signature} {{ return call(__func__, {target}{body}); }}\n'

    def add_file(self, name: str, cursors: Iterable[Cursor]) -> None:
        interop = name in INTEROP
        if interop:
            self.header += (
                f"\n// These link only if the {name} backend is built. docs/interop.md has the rules.\n"
            )
            self.functions += f"\n#if TREFOIL_{name.upper()}\n"
        for cursor in cursors:
            self.add(cursor)
        if interop:
            self.functions += "#endif\n"


def formatted(text: str) -> str:
    """Twice, since reflowing a trailing comment can move the next one."""
    for _ in range(2):
        command = ["clang-format", f"--assume-filename={HEADER}"]
        text = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flag", action="append", default=[], help="an argument for Clang")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    options = parser.parse_args()

    # Errors come first, since every function returns one.
    headers = [HEADER.with_name(f"{name}.h") for name in ("error", "trefoil", *INTEROP)]
    writer = Writer()
    declarations = public_declarations(headers, [f"-I{CORE / 'include'}", *options.flag])
    for name, cursors in groupby(declarations, lambda cursor: Path(cursor.location.file.name).stem):
        writer.add_file(name, cursors)

    header = (HERE / "header.in").read_text().replace("@declarations@", writer.header)
    for path, text in ((HEADER, header), (FUNCTIONS, writer.functions)):
        wanted = formatted(NOTICE + text)
        if path.exists() and path.read_text() == wanted:
            continue
        if options.check:
            sys.exit(f"{path} does not match the C++ headers; run tools/dev c-api")
        path.write_text(wanted)


if __name__ == "__main__":
    main()
