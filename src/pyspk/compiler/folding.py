"""Turns a compiled `merge(state, value)` into a machine for the shapes in hand.

What depends only on the value is computed over the whole batch first. The rest runs record by record.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pyspk._native.column import Column
from pyspk._native.kernels.fold import Code, Machine
from pyspk._native.kernels.numbers import ARITHMETIC, COMPARISONS
from pyspk._native.kernels.sequences import field_position
from pyspk._native.kernels.state import EvalState, TooLarge
from pyspk.compiler.program import Evaluation, Instruction, Operation, Program, Unsupported

STATE = 0  # the register of the first input
ONE, ZERO = 0, 1  # the machine's first registers
GUARDED_KINDS = ("truth", "fail")  # whose meaning includes their guard


class Scalar(NamedTuple):
    cls: type
    register: int
    texts: frozenset[int] = frozenset()  # the state's columns that it may point into


class Fields(NamedTuple):
    cls: type
    items: Sequence["Term"]


class Stored(NamedTuple):
    """A column that has not been loaded yet."""

    column: Column
    is_state: bool


Term = Scalar | Fields | Stored


class Folder:
    """What a CombineTable calls to prepare for each batch."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._serial = {STATE}
        ahead = [Instruction("absent")]
        for index, instruction in enumerate(program.instructions[1:], 1):
            is_guarded = instruction.guard in self._serial
            guards = [guard for guard, _ in instruction.detail] if instruction.kind == "build" else []
            if self._serial & {*instruction.arguments, *guards} or (is_guarded and instruction.kind in GUARDED_KINDS):
                self._serial.add(index)
            ahead.append(
                ahead[0] if index in self._serial else instruction._replace(guard=None) if is_guarded else instruction
            )
        self._ahead = Program(ahead, STATE)
        self._refused: set[tuple[str, str]] = set()
        self.records = 0  # that a machine was made for

    def __call__(self, states: Column, values: Column) -> tuple[Machine, list[Column], Column] | None:
        if (shapes := (states.shape, values.shape)) in self._refused:
            return None
        try:
            ahead = Evaluation(self._ahead, EvalState(len(values)), [values, values])
            assembler = _Assembler(ahead.registers, states)
            for index in sorted(self._serial - {STATE}):
                assembler.translate(index, self._program.instructions[index])
            machine = assembler.finish(self._program.result)
        except TooLarge:
            return None
        except Unsupported:
            self._refused.add(shapes)
            return None
        self.records += len(values)
        return machine, assembler.inputs, ahead.frame.failed_rows()


class _Assembler:
    def __init__(self, columns: Sequence[Column], states: Column) -> None:
        self._columns, self._states = columns, states
        self._terms: dict[int, Term] = {STATE: Stored(states, True)}
        self._registers = 2
        self._code: list[tuple[int, int, int, int, int, int]] = []
        self._loads: dict[bool, list[tuple[int, Column]]] = {True: [], False: []}
        self._loaded: dict[int, Scalar] = {}
        self._guard = ONE
        self.inputs: list[Column] = []

    def _term(self, register: int) -> Term:
        if register not in self._terms:
            self._terms[register] = Stored(self._columns[register], False)
            self.inputs.append(self._columns[register])
        return self._terms[register]

    def _opened(self, term: Term) -> Scalar | Fields:
        if not isinstance(term, Stored):
            return term
        column, layout = term.column, term.column.layout
        if layout is None:
            raise Unsupported("reads a list, an object or None")
        if isinstance(layout, tuple):
            return Fields(layout[0], [Stored(child, term.is_state) for child in layout[1]])
        if id(column) not in self._loaded:
            texts = frozenset([id(column)] if term.is_state and layout in (str, bytes) else [])
            self._loaded[id(column)] = Scalar(layout, self._registers, texts)
            self._loads[term.is_state].append((self._registers, column))
            self._registers += 1
        return self._loaded[id(column)]

    def _scalar(self, term: Term, *classes: type) -> Scalar:
        term = self._opened(term)
        if not isinstance(term, Scalar) or term.cls not in classes:
            raise Unsupported("computes with something other than numbers")
        return term

    def _emit(self, cls: type, code: Code, operation: int, a: int, b: int = ZERO, guard: int | None = None) -> Scalar:
        self._code.append((code, operation, self._registers, a, b, self._guard if guard is None else guard))
        self._registers += 1
        return Scalar(cls, self._registers - 1)

    def translate(self, index: int, instruction: Instruction) -> None:
        terms = [self._term(register) for register in instruction.arguments]
        self._guard = ONE if instruction.guard is None else self._scalar(self._term(instruction.guard), bool).register
        result: Term
        match instruction.kind:
            case "apply":
                result = self._apply(instruction.detail, *terms)
            case "tuple":
                result = Fields(instruction.detail, terms)
            case "select":
                result = self._select(self._scalar(terms[0], bool), terms[1], terms[2])
            case "truth":
                number = self._scalar(terms[0], bool, int, float)
                test = self._compare("!=" if instruction.detail else "==", number, Scalar(number.cls, ZERO))
                result = self._arithmetic("&", test, Scalar(bool, self._guard))
            case "either":
                result = self._arithmetic("|", *terms)
            case "is" if instruction.detail is None and self._opened(terms[0]):
                result = Scalar(bool, ZERO)
            case "fail":
                result = self._emit(bool, Code.FAIL, 0, ZERO)
            case _:
                raise Unsupported("builds a list")
        self._terms[index] = result

    def _apply(self, operation: Operation, *terms: Term) -> Term:
        name, first = operation.name, self._opened(terms[0])
        if name in ARITHMETIC:
            return self._arithmetic(name, *terms)
        if name in COMPARISONS:
            return self._compare(name, *terms)
        if isinstance(first, Fields):
            position = field_position(first.cls, operation.detail) if name == "attribute" else operation.detail
            if (
                name in ("field", "attribute")
                and position is not None
                and -len(first.items) <= position < len(first.items)
            ):
                return first.items[position]
            if name == "unpack" and position == len(first.items):
                return Fields(tuple, first.items)
        elif name == "builtins.float" and len(terms) == 1:
            return self._as_float(first)
        elif name == "builtins.abs" and first.cls is float:
            return self._emit(float, Code.FLOAT_ABS, 0, first.register)
        elif name == "builtins.abs":
            negated = self._arithmetic("-", Scalar(int, ZERO), self._scalar(first, int))
            return self._select(self._compare("<", first, Scalar(int, ZERO)), negated, first)
        raise Unsupported(f"uses {name} on its state")

    def _as_float(self, term: Term) -> Scalar:
        number = self._scalar(term, bool, int, float)
        return number if number.cls is float else self._emit(float, Code.TO_FLOAT, 0, number.register)

    def _arithmetic(self, symbol: str, *terms: Term) -> Scalar:
        left, right = (self._scalar(term, bool, int, float) for term in terms)
        operation = ARITHMETIC.index(symbol)
        if float in (left.cls, right.cls) or symbol == "/":
            return self._emit(
                float, Code.FLOAT_ARITHMETIC, operation, *(self._as_float(x).register for x in (left, right))
            )
        cls = bool if symbol in "&|^" and left.cls is right.cls is bool else int
        return self._emit(cls, Code.INT_ARITHMETIC, operation, left.register, right.register)

    def _compare(self, symbol: str, *terms: Term) -> Scalar:
        left, right = map(self._opened, terms)
        if isinstance(left, Fields) and isinstance(right, Fields) and len(left.items) == len(right.items) > 0:
            result = self._compare(symbol, left.items[-1], right.items[-1])
            for pair in list(zip(left.items, right.items))[-2::-1]:
                chosen = self._select(self._compare("==", *pair), result, self._compare(symbol, *pair))
                result = self._scalar(chosen, bool)
            return result
        if left.cls is right.cls and left.cls in (str, bytes):
            code, operands = Code.TEXT_COMPARE, [self._scalar(term, str, bytes) for term in terms]
        elif float in (left.cls, right.cls):
            code, operands = Code.FLOAT_COMPARE, [self._as_float(term) for term in terms]
        else:
            code, operands = Code.INT_COMPARE, [self._scalar(term, bool, int) for term in terms]
        return self._emit(bool, code, COMPARISONS[symbol], operands[0].register, operands[1].register)

    def _select(self, condition: Scalar, *options: Term) -> Term:
        first, second = map(self._opened, options)
        if isinstance(first, Fields) and isinstance(second, Fields) and first.cls is second.cls:
            if len(first.items) == len(second.items):
                return Fields(first.cls, [self._select(condition, *pair) for pair in zip(first.items, second.items)])
        elif isinstance(first, Scalar) and isinstance(second, Scalar) and first.cls is second.cls:
            chosen = self._emit(first.cls, Code.SELECT, 0, first.register, second.register, condition.register)
            return chosen._replace(texts=first.texts | second.texts)
        raise Unsupported("gives results of different shapes")

    def finish(self, result: int) -> Machine:
        stores = self._stores(self._term(result), self._states)
        return Machine(self._registers, self._code, self._loads[True], self._loads[False], stores)

    def _stores(self, term: Term, column: Column) -> list[tuple[int, Column]]:
        if isinstance(term, Stored) and term.column is column:
            return []
        term, layout = self._opened(term), column.layout
        if isinstance(term, Fields) and isinstance(layout, tuple):
            if (term.cls, len(term.items)) == (layout[0], len(layout[1])):
                return [store for pair in zip(term.items, layout[1]) for store in self._stores(*pair)]
        elif isinstance(term, Scalar) and term.cls is layout and term.texts <= {id(column)}:  # text is overwritten
            return [(term.register, column)]
        raise Unsupported("changes the shape of its state")
