"""A code object's instructions, under the same names on each Python version as far as they do the same."""

import dis
import functools
import sys
from types import CodeType
from typing import Any, NamedTuple

NEWEST_KNOWN = (3, 14)
IDLE = {
    *("RESUME", "NOP", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "END_FOR", "NOT_TAKEN"),
    "TO_BOOL",  # what follows it tests truth anyway
}
ALIASES = {
    **dict.fromkeys(("LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_CLOSURE"), "LOAD_FAST"),
    **dict.fromkeys(("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"), "JUMP"),
    **dict.fromkeys(("RAISE_VARARGS", "RERAISE"), "RAISE"),
    "LOAD_SMALL_INT": "LOAD_CONST",
    "POP_ITER": "POP_TOP",
}
FUSED = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
CONVERSIONS = (None, str, repr, ascii)


class Op(NamedTuple):
    name: str
    value: Any = None  # a name, a constant, a count, or the index of the op jumped to


class Bytecode(NamedTuple):
    ops: tuple[Op, ...]
    handlers: tuple[int, ...]  # where `except` and `finally` blocks start


def is_jump(op: Op) -> bool:
    return "JUMP" in op.name or op.name in ("FOR_ITER", "SEND")


@functools.lru_cache(maxsize=512)
def decode(code: CodeType) -> Bytecode:
    ops: list[Op] = []
    index_at: dict[int, int] = {}
    listing = dis.Bytecode(code)
    for instruction in listing:
        index_at[instruction.offset] = len(ops)
        if instruction.opname not in IDLE:
            ops += _translate(instruction, code)
    handlers = {index_at[entry.target] for entry in listing.exception_entries}  # type: ignore[attr-defined]
    return Bytecode(tuple(Op(op.name, index_at[op.value]) if is_jump(op) else op for op in ops), tuple(handlers))


def _translate(instruction: dis.Instruction, code: CodeType) -> list[Op]:
    name, value, flags = ALIASES.get(instruction.opname, instruction.opname), instruction.argval, instruction.arg or 0
    if name in FUSED:
        return list(map(Op, FUSED[name], value))
    if name.startswith("POP_JUMP_"):
        return [Op(f"POP_JUMP_IF{name.partition('_IF')[2]}", value)]
    match name:
        case "LOAD_GLOBAL" if flags & 1:
            return [Op("PUSH_NULL"), Op(name, value)]
        case "LOAD_ATTR" if flags & 1 and sys.version_info >= (3, 12):
            return [Op("LOAD_METHOD", value)]
        case "RETURN_CONST":
            return [Op("LOAD_CONST", value), Op("RETURN_VALUE")]
        case "LOAD_ASSERTION_ERROR" | "LOAD_COMMON_CONSTANT":
            # The others are `tuple`, `all` and `any`, to test for a short cut. The long way round means the same.
            return [Op("LOAD_CONST", NotImplemented if flags else AssertionError)]
        case "BINARY_OP":
            return [Op(name, instruction.argrepr)]
        case "COMPARE_OP":
            return [Op("BINARY_OP", value)]
        case "BINARY_SUBSCR":
            return [Op("BINARY_OP", "[]")]
        case "BINARY_SLICE":
            return [Op("BUILD_SLICE", 2), Op("BINARY_OP", "[]")]
        case "KW_NAMES":
            return [Op(name, code.co_consts[flags])]
        case "CALL_KW":
            return [Op("POP_KW_NAMES"), Op("CALL", flags)]
        case "CALL_INTRINSIC_1":
            renamed = {"UNARY_POSITIVE", "LIST_TO_TUPLE", "STOPITERATION_ERROR"}
            short = instruction.argrepr.removeprefix("INTRINSIC_")
            return [Op(short if short in renamed else instruction.argrepr)]
        case "FORMAT_VALUE":
            has_spec, conversion = bool(flags & 4), CONVERSIONS[flags & 3]
            converted = [Op("CONVERT_VALUE", conversion)] if conversion else []
            swap = [Op("SWAP", 2)] if has_spec and conversion else []
            return [*swap, *converted, *swap, Op("FORMAT_WITH_SPEC" if has_spec else "FORMAT_SIMPLE")]
        case "CONVERT_VALUE":
            return [Op(name, CONVERSIONS[flags])]
        case "MAKE_FUNCTION" if sys.version_info < (3, 13):  # its attributes lie below the code
            return [Op(name), *(Op("SET_FUNCTION_ATTRIBUTE", flag) for flag in (8, 4, 2, 1) if flags & flag)]
        case "CALL_FUNCTION_EX" if sys.version_info < (3, 14):  # later versions always pass the keywords
            return [Op(name)] if flags & 1 else [Op("PUSH_NULL"), Op(name)]
        case "SET_FUNCTION_ATTRIBUTE" | "IS_OP" | "CONTAINS_OP":
            return [Op(name, flags)]
    return [Op(name, value)]
