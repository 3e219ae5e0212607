"""Random functions over awkward values: compiled and called must agree in value, type, bits and exception."""

import collections
import functools
import itertools
import math
import operator
import random
import re
import struct
import warnings

import pytest

from pyspk._native.column import Column, zip_columns
from pyspk._native.combine import VALUES, CombineTable, fold_batch
from pyspk._native.frames import batches_in, dumps
from pyspk._native.fused import Fused, Operation
from pyspk._native.grouped import ResultIterable
from pyspk._native.stream import Batches
from pyspk.compiler.folding import Folder
from pyspk.compiler.functions import compile_function, compile_record_step
from pyspk.compiler.program import Unsupported
from pyspk.operators.compiled import CompiledStep

Point = collections.namedtuple("Point", "x y")
NAMES = {"math": math, "operator": operator, "Point": Point, "TABLE": {"a": 1, "é": 2, "": 3}, "STOP": {"a", "12"}}
NAMES |= {"divided": lambda s: [(float(s) % unit, float(s) // unit) for unit in (0.1, -3.0, 1e-5, 1 / 3)]}
NAMES |= {"itertools": itertools, "LIMIT": 3, "WORDS": ["a", "b,", "é"]}
exec("def clamp(n, low=0, *, high=9):\n if n < low: return low\n return high if n > high else n", NAMES)

ORDINARY = {
    "int": [0, 1, -1, 2, 3, -7, 10, 255, 12345, -99999],
    "float": [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 0.1, 2.675, 1e15 + 0.5, -1e-7, 3.0, 123456.789, 1e-300, 0.125],
    "str": ["", "a", "12", " -7 ", "+3.50", "a,b,,c", " x  y\t", "Ab1", "1.", ".5", "aaa", "12345678,0123456,", "-0"],
}
AWKWARD = {
    "int": [2**63 - 1, -(2**63), 2**53 + 1, 2**62, 2**70, True, None, 1.0],
    "float": [math.inf, -math.inf, math.nan, 1e308, 5e-324, 2.0**63, 0, None, "1"],
    "str": [
        "é,ß",
        "\xa0a\u2003",
        "İ😀",
        "\ud800",
        "١٢",
        "1_0",
        "1e5",
        "nan",
        "\x1c",
        "9" * 19,
        "0.1234567890123456789",
        None,
    ],
}

# By the type of the result: int, float, str, bool, list of ints, list of words, or any.
RULES = {
    "I": """i | j | p.x | 2 | -3 | 0 | LIMIT | len(S) | len(L) | len(g) | int(S) | int(F) | round(F) | abs(I) | -I
        | ~I | (I + I) | (I - I) | (I * I) | (I // I) | (I % I) | (I & I) | (I ^ I) | (I >> 2) | (I << 3)
        | (I ** 2) | (B + B) | min(I, I) | max(I, I, I) | sum(L) | max(L) | min(L, key=abs) | L[I] | L[-1] | L[0]
        | S.find(S) | S.count(S) | math.floor(F) | math.ceil(F) | (I if B else I) | (I or I) | (I and I)
        | TABLE.get(S, 0) | TABLE[S] | clamp(I) | clamp(I, high=I) | len(set(L))
        | len({w + S for w in W for n in g}) | len({I, I}) | len(set(W)) | sum(1 for w in W if w) | sum(g)
        | operator.add(I, I) | (I, I)[1] | Point(I, y=I).y | divmod(I, I)[0] | max((I, I))
        | sum(n * m for n in L for m in L if n < m) | ord(S[0])""",
    "F": """x | p.y | 0.5 | -2.0 | float(S) | float(I) | (F + F) | (F - I) | (I * F) | (F * F) | (F / F) | (I / I)
        | (F // F) | (F % F) | (F % I) | (F ** 2) | (F ** F) | (I ** -1) | abs(F) | -F | round(F, 2)
        | round(F, I % 5) | math.sqrt(F) | math.log(F) | math.exp(F) | math.sin(I) | math.atan2(F, F) | min(F, F)
        | max(F, I) | (F if B else I) | (F or F) | sum(n / 7 for n in L) | sum([F, F, F]) | max(n * F for n in L)
        | math.pi""",
    "S": """s | t | "a" | "," | "" | S[I] | S[:I] | S[I:] | S[1:-1] | S[::-1] | (S + S) | S.lower() | S.upper()
        | S.strip() | S.lstrip("a ") | S.rstrip(S) | S.title() | S.capitalize() | S.replace(S, S) | S.replace("a", "éé")
        | str(I) | str(F) | str(B) | f"{i}:{s}" | f"{x:.2f}{t!r:>5}{j!s}" | ("%s=%d" % (S, I))
        | "{}/{}".format(S, F)
        | S.join(W) | W[I] | W[-1] | max(W) | min(W, key=len) | (S if B else S) | (S or S) | S.partition(",")[2]
        | S.partition(S)[0] | max(S, S) | (S * 2) | "".join(str(n) for n in L) | str.strip(S) | WORDS[I]""",
    "B": """(I < I) | (I == F) | (F <= F) | (F != F) | (F > I) | (S == S) | (S < S) | (S != "a") | (I < I <= I)
        | (S in S) | (S in W) | (I not in L) | (S in STOP) | (S in ("a", "12")) | (I in {1, 2}) | (S in TABLE)
        | (I in set(L)) | (not S) | (not L) | (B and B) | (B or B) | (B & B) | bool(F) | (I is None) | (B is True)
        | S.startswith(S) | S.endswith("a") | S.isdigit() | S.isalpha() | S.isspace() | S.islower()
        | any(n > I for n in L) | all(L) | isinstance(I, int) | ((I, S) < (I, S)) | (L == L) | math.isnan(F)
        | (F in [F, F])""",
    "L": """v | [I, I] | [] | list(g) | L[1:] | L[:I] | (L + L) | sorted(L) | sorted(g, reverse=True)
        | list(range(I % 5)) | sorted(L, key=lambda n: n % 3) | [n + I for n in L] | [n for n in L if n % 2 or B]
        | [len(w) for w in W] | list(map(int, W)) | list(filter(None, L)) | sorted(set(L)) | list(set(L))
        | list({n * 8 for n in L}) | [a * b for a, b in zip(L, L)] | [k + n for k, n in enumerate(L)]
        | (L if B else L) | list(reversed(L)) | [*L, I] | list((I, I)) | [b - a for a, b in itertools.pairwise(L)]""",
    "W": """S.split() | S.split(",") | S.split(S) | S.split(",", 1) | S.split(None, I) | S.rsplit(",", 1) | [S, S]
        | list(S) | sorted(W) | [w.upper() for w in W if w != S] | W[:2] | sorted(W, key=len, reverse=True)
        | [w + S for w in WORDS]""",
    "A": """I | F | S | B | L | W | (A, A) | (A if B else A) | (A if B else None) | tuple(W) | Point(A, A) | set(L)
        | (A and A)""",
}
BODIES = {
    Operation.MAP: [
        "return A",
        "if B:\n  return A\n n = I\n if B:\n  n += I\n else:\n  x = F\n return n, x, A",
        "try:\n  return A\n except (ValueError, ZeroDivisionError):\n  return -1",
        "a, *rest, b = L\n return b, rest",
        "a, b = W\n assert B, 'no'\n return b",
        "unused = A\n if B:\n  raise KeyError(S)\n return I",
    ],
    Operation.FILTER: ["return A", "return B and B"],
    Operation.FLAT_MAP: [
        "return W",
        "return (A for n in L)",
        "return (A,) if B else []",
        "yield A\n for n in g:\n  if B:\n   continue\n  for w in W:\n   yield n, w\n  yield n",
        "out = [I]\n for n in L:\n  if n > I:\n   out.append(n)\n  else:\n   out.extend(L)\n return out",
    ],
}


def alternatives(text):
    return re.split(r"\s+\| ", text)


def expand(rng, text, depth):
    def pick(match):
        rules = alternatives(RULES[match[0]])
        leaves = [rule for rule in rules if not re.search(r"\b[IFSBLWA]\b", rule)] or rules[:3]
        return expand(rng, rng.choice(rules if depth > 0 and rng.random() < 0.8 else leaves), depth - 1)

    return re.sub(r"\b[IFSBLWA]\b", pick, text)


def define(source):
    names = dict(NAMES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        exec(source, names)
    return names["function"]


def value(rng, kind, dirt):
    return rng.choice((AWKWARD if rng.random() < dirt else ORDINARY)[kind])


def random_batch(rng, dirt):
    def record(dirt):
        i, j, x, s, t = (value(rng, kind, dirt) for kind in ("int", "int", "float", "str", "str"))
        v, g = ([value(rng, "int", dirt / 2) for _ in range(rng.randrange(5))] for _ in range(2))
        return i, j, x, s, t, Point(value(rng, "int", dirt), value(rng, "float", dirt)), v, ResultIterable(g)

    return next(batches_in(dumps([record(dirt if row else 0) for row in range(48)])))


def exact(result):
    if isinstance(result, float):
        return float, "nan" if result != result else struct.pack("d", result)
    if isinstance(result, list | tuple | set | ResultIterable):
        return type(result), [exact(item) for item in result]
    return type(result), result


def outcome(records):
    seen = []
    try:
        seen.extend(map(exact, records))
    except Exception as error:
        seen.append((type(error), str(error)))
    return seen


@pytest.mark.filterwarnings("ignore:Bitwise inversion")
@pytest.mark.parametrize("first", range(0, 4000, 500))
def test_record_steps(first):
    compiled_rows = all_rows = unsupported = 0
    for seed in range(first, first + 500):
        rng = random.Random(seed)
        operation = rng.choice([Operation.MAP, *BODIES])
        body = expand(rng, rng.choice(BODIES[operation]), rng.randint(1, 3))
        function = define(f"def function(record):\n i, j, x, s, t, p, v, g = record\n {body}")
        try:
            step = CompiledStep(operation, function, compile_record_step(operation, function).program)
        except Unsupported:
            unsupported += 1
            continue
        batch = random_batch(rng, rng.choice([0, 0.03, 0.2]))
        # The whole batch shows which exception comes first. Without the rows that raise, it shows all the others.
        fine = [row for row in range(len(batch)) if not raises(operation, function, batch.slice(row, row + 1))]
        for rows in (batch, batch.take(Column(fine))):
            step.records = 0
            expected = outcome(Fused(Batches([rows]), [operation], [function]))
            assert outcome(Batches(step.run([rows]))) == expected, f"seed {seed}: {body}"
        compiled_rows, all_rows = compiled_rows + step.records, all_rows + len(fine)
    assert unsupported < 10
    assert compiled_rows > 0.85 * all_rows


def raises(operation, function, batch):
    try:
        list(Fused(Batches([batch]), [operation], [function]))
    except Exception:
        return True
    return False


MERGES = {
    "int": """a + b | a * b | a - b | max(a, b) | a if a < b else b | a ^ b | (a + b) // 2 | abs(a - b) | a or b
        | a / b | b""",
    "float": """a + b | a * b | min(a, b) | (a + b) / 2 | a + round(b) | a % b | a if a >= b else b + 1
        | abs(a) + b ** 2""",
    "str": "max(a, b) | a + b | a | b | a if len(a) > len(b) else b | min(a, b.upper())",
    "int float": "(a[0] + b[0], a[1] + b[1]) | max(a, b) | a if a[1] > b[1] else b | (a[0] + 1, a[1] + b[0] * b[1])",
    "str int": "min(a, b) | max(a, b, key=lambda p: p[1]) | (b[0], a[1] + len(b[0])) | (a[0], a[1] + int(b[0]))",
    "str str": "(a[1], a[0]) | (min(a[0], b[0]), max(a[1], b[1])) | (b[1], a[0])",
}


def test_combining_functions():
    machine_rows = all_rows = 0
    for seed in range(1500):
        rng = random.Random(seed)
        shape = rng.choice(list(MERGES))
        body, dirt = rng.choice(alternatives(MERGES[shape])), rng.choice([0, 0, 0.02])
        merge = define(f"function = lambda a, b: {body}")
        create = rng.choice([None, lambda first, merge=merge: merge(first, first)])
        folder = Folder(compile_function(merge, 2).program)
        values = [tuple(value(rng, kind, dirt) for kind in shape.split()) for _ in range(120)]
        values = values if " " in shape else [fields[0] for fields in values]
        keys = Column(rng.randrange(30) for _ in values)
        batches = [zip_columns(keys, Column(values)).slice(start, start + 60) for start in (0, 60)]

        def by_key(prepare, batches=batches, create=create, merge=merge):
            table = CombineTable(create, merge, prepare)
            for batch in batches:
                table.add(VALUES, batch)
            yield from Batches(table.results())

        assert outcome(by_key(folder)) == outcome(by_key(None)), f"seed {seed}: {body}"
        folded = outcome(map(fold_batch, values[:1], [Column(values[1:])], [merge], [folder]))
        assert folded == outcome(map(functools.reduce, [merge], [Column(values).tolist()])), f"seed {seed}: {body}"
        machine_rows, all_rows = machine_rows + folder.records, all_rows + 2 * len(values)
    assert machine_rows > 0.6 * all_rows


def test_numbers_are_parsed_and_rounded_as_python_does():
    rng = random.Random(0)
    texts = [f"{rng.uniform(-1, 1) * 10 ** rng.randrange(12):.{rng.randrange(8)}f}" for _ in range(20_000)]
    function = define(
        "function = lambda s: (float(s), round(float(s), 2), round(float(s), 0), round(float(s) / 8, 5), divided(s))"
    )
    step = CompiledStep(Operation.MAP, function, compile_record_step(Operation.MAP, function).program)
    assert outcome(Batches(step.run([Column(texts)]))) == outcome(map(function, texts))
    assert step.records == len(texts)
