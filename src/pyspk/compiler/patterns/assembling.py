"""Turns a pattern's tree into a program for `_native/matcher`."""

import array
from collections.abc import Sequence

from pyspk._native.matcher import Op, Pattern, Words
from pyspk.compiler.patterns.tree import (
    BackReference,
    Choice,
    Group,
    Node,
    OneOf,
    Parsed,
    Repeat,
    Special,
    can_be_empty,
    parts,
)

MAX_INSTRUCTIONS = 4000  # a counted repeat of a group is written out
ANY_NUMBER = 2**31 - 1
REPEATS = {"": Op.GREEDY, "?": Op.LAZY, "+": Op.POSSESSIVE}
LEAD_BYTES = range(0xC0, 0x100)


class _Unsuited(Exception):
    pass


def assemble(parsed: Parsed, words: Words) -> Pattern | None:
    """None for a pattern on which engines differ in ways that the matcher does not follow.

    Of `Special` nodes it knows A, z, b and B.
    """
    assembler = _Assembler(words)
    try:
        assembler.add(parsed.tree)
    except _Unsuited:
        return None
    code = array.array("i", [operand for step in [*assembler.code, [Op.ACCEPT, 0, 0, 0]] for operand in step])
    is_any = can_be_empty(parsed.tree) or any(isinstance(part, BackReference) for part in parts(parsed.tree))
    first_bytes = {*range(0x80), *LEAD_BYTES} if is_any else _first_bytes(parsed.tree)
    classes = [*map(_packed, assembler.classes)]
    return Pattern(code.tobytes(), classes, bytes(first_bytes), parsed.groups, can_be_empty(parsed.tree))


def captures(node: Node) -> bool:
    return any(isinstance(part, Group) and not part.kind for part in parts(node))


class _Assembler:
    def __init__(self, words: Words) -> None:
        self.code: list[list[int]] = []
        self.classes: dict[OneOf, int] = {}
        self._words, self._groups = words, 0
        self._settled: set[int] = set()  # the groups that are closed, and that no repeat opens again

    def _emit(self, op: Op, a: int = 0, b: int = 0, c: int = 0) -> list[int]:
        if len(self.code) == MAX_INSTRUCTIONS:
            raise _Unsuited
        self.code.append([op, a, b, c])
        return self.code[-1]

    def add(self, node: Node) -> None:
        match node:
            case OneOf():
                self._emit(Op.ONE, self._class(node))
            case Repeat(OneOf() as members, least, most, manner):
                self._emit(REPEATS[manner], self._class(members), least, ANY_NUMBER if most is None else most)
            case Repeat(manner="+"):
                self._group("?>", Choice(((Repeat(node.body, node.least, node.most, ""),),)))
            case Repeat():
                self._repeat(node)
            case Choice(options):
                self._choice(options)
            case Group(kind, body):
                self._group(kind, body)
            case Special("A" | "z" as kind):
                self._emit(Op.START if kind == "A" else Op.END)
            case Special("b" | "B" as kind):
                self._emit(Op.BOUNDARY, kind == "b", self._words)
            case BackReference(group, ignores_case=False) if group in self._settled:
                self._emit(Op.BACK_REFERENCE, group)
            case _:
                raise _Unsuited

    def _class(self, members: OneOf) -> int:
        return self.classes.setdefault(members, len(self.classes))

    def _choice(self, options: Sequence[Sequence[Node]]) -> None:
        exits = []
        for option in options[:-1]:
            split = self._emit(Op.SPLIT, len(self.code) + 1)
            for item in option:
                self.add(item)
            exits.append(self._emit(Op.JUMP))
            split[2] = len(self.code)
        for item in options[-1]:
            self.add(item)
        for jump in exits:
            jump[1] = len(self.code)

    def _group(self, kind: str, body: Choice) -> None:
        if kind == "?:":
            self.add(body)
        elif not kind:
            self._groups = number = self._groups + 1
            self._emit(Op.SAVE, 2 * number)
            self.add(body)
            self._emit(Op.SAVE, 2 * number + 1)
            self._settled.add(number)
        elif captures(body):  # engines differ in what such a group keeps after a failure
            raise _Unsuited
        else:
            op = Op.ATOMIC if kind == "?>" else Op.BEHIND if "<" in kind else Op.AHEAD
            head = self._emit(op, 0, kind.endswith("="), _longest(body) if op == Op.BEHIND else 0)
            self.add(body)
            self._emit(Op.ACCEPT)
            head[1] = len(self.code)

    def _repeat(self, node: Repeat) -> None:
        if node.most != 1 and (node.most == 0 or can_be_empty(node.body)):  # engines stop at different empty rounds
            raise _Unsuited
        groups, settled, splits = self._groups, {*self._settled}, []
        for round_number in range(node.least + 1 if node.most is None else node.most):
            if round_number >= node.least:
                splits.append((len(self.code), self._emit(Op.SPLIT)))
            self._groups, self._settled = groups, {*settled}
            self.add(node.body)
        if node.most is None:
            self._emit(Op.JUMP, splits[0][0])
        for place, split in splits:
            split[1:3] = (len(self.code), place + 1) if node.manner == "?" else (place + 1, len(self.code))
        self._settled = settled


def _longest(node: Node) -> int:
    """In characters, of what a look behind has to match."""
    match node:
        case OneOf():
            return 1
        case Choice(options):
            return max(sum(map(_longest, option)) for option in options)
        case Group("?:", body):
            return _longest(body)
        case Repeat(body, _, int(most), "" | "?") if most * _longest(body) < MAX_INSTRUCTIONS:
            return most * _longest(body)
        case Special() | Group("?=" | "?!" | "?<=" | "?<!"):
            return 0
    raise _Unsuited


def _first_bytes(node: Node) -> set[int]:
    """That a match which is not empty can start with."""
    found: set[int] = set()
    match node:
        case OneOf(ranges, is_only_for_ascii):
            is_wide = is_only_for_ascii or any(high >= 0x80 for _, high in ranges)
            return {*_ascii_members(node), *(LEAD_BYTES if is_wide else ())}
        case Group("" | "?:" | "?>", body) | Repeat(body):
            return _first_bytes(body)
        case Choice(options):
            for option in options:
                for item in option:
                    found |= _first_bytes(item)
                    if not can_be_empty(item):
                        break
    return found


def _ascii_members(members: OneOf) -> bytes:
    return bytes(point for low, high in members.ranges for point in range(low, min(high + 1, 0x80)))


def _packed(members: OneOf) -> tuple[bytes, bytes | None]:
    bounds = array.array("i", [bound for low, high in members.ranges if high >= 0x80 for bound in (low, high + 1)])
    return _ascii_members(members), None if members.is_only_for_ascii else bounds.tobytes()
