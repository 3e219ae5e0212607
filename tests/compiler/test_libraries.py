"""Functions with loops, records, patterns, dates and arrays: compiled and called must agree, and most rows compile."""

import copy
import datetime
import decimal
import hashlib
import json
import random
import re
import struct

import numpy as np
import pytest
from pyspark.sql import Row

from pyspk._native.frames import batches_in, dumps
from pyspk._native.fused import Fused, Operation
from pyspk._native.stream import Batches
from pyspk.compiler.functions import compile_record_step
from pyspk.operators.compiled import CompiledStep

NAMES = {"re": re, "json": json, "hashlib": hashlib, "np": np, "Row": Row, "Decimal": decimal.Decimal}
NAMES |= {"datetime": datetime.datetime, "timedelta": datetime.timedelta, "START": datetime.datetime(2020, 1, 1)}
NAMES |= {"BANDS": [(10, "low"), (1000, "middle")], "RULES": {"digits": re.compile(r"\d+"), "a": re.compile("^a")}}
NAMES |= {"CENTRES": np.random.default_rng(0).random((5, 11)), "PAIR": re.compile(r"(?P<key>\w+)=(?P<value>\d+)?")}


def number(rng):
    return rng.choice([rng.randrange(10 ** rng.randrange(1, 8))] * 30 + [2**70, -5, None, 1.5])


def text(rng):
    return rng.choice(["".join(rng.choices("aab12 =\n_" * 9 + "é😀", k=rng.randrange(12)))] * 40 + [None, 5])


def stamp(rng):
    moment = datetime.datetime(1960, 1, 1) + datetime.timedelta(seconds=rng.randrange(3 * 10**9))
    usual = moment.strftime("%d/%b/%Y %H:%M:%S|%y%m%d")
    return rng.choice(
        [usual] * 30 + [usual.lower(), usual[1:], usual + "0", "31/Feb" + usual[6:], usual.replace("0", "6")]
    )


def mapping(rng):
    usual = {"id": number(rng), "name": text(rng), "tags": [text(rng)], "count": rng.random()}
    return rng.choice([usual] * 30 + [{"name": "x", "id": 1}, {}, {1: 2}, None])


def row(rng):
    return Row(**rng.choice([{"id": number(rng), "name": text(rng), "count": 3}] * 30 + [{"name": "x", "id": 1}]))


def array(rng):
    usual = np.array([rng.uniform(-1, 1) * 10 ** rng.randrange(-3, 4) for _ in range(11)])
    return rng.choice([usual] * 60 + [usual[:3].copy(), usual.astype("float32"), [*usual], None])


FUNCTIONS = [
    (number, "n = 0\n while x > 0:\n  n += x % 10\n  x //= 10\n return n"),
    (number, "while True:\n  if x < 3:\n   return x\n  if x % 2:\n   x -= 1\n   continue\n  x //= 4"),
    (
        number,
        "out = []\n while x > 0:\n  out.append(x % 7)\n  x //= 7\n  if len(str(x)) == 2:\n   break\n return out, x",
    ),
    (number, "for limit, name in BANDS:\n  if x < limit:\n   return name\n return 'high'"),
    (number, "for n in range(2, x % 20):\n  if x % n == 0:\n   break\n else:\n  n = 0\n return n"),
    (number, "return (Decimal(x) / 7).quantize(Decimal('0.01')), START + timedelta(seconds=x % 99999)"),
    (text, "total = 0\n for c in x:\n  if c == ' ':\n   continue\n  total = total * 3 + len(c)\n return total"),
    (text, "for name, rule in RULES.items():\n  if rule.search(x):\n   return name"),
    (text, "m = PAIR.search(x)\n return None if m is None else (m.groups(), m['key'], m.group(0, 2), m.groupdict())"),
    (text, "import re\n from hashlib import sha1\n return re.sub('A+', '-', x, flags=re.I), sha1(x.encode()).digest()"),
    (text, "return hashlib.md5(x.encode('utf-8')).hexdigest(), json.dumps([x], ensure_ascii=False)"),
    (stamp, "t = datetime.strptime(x, '%d/%b/%Y %H:%M:%S|' + x[-6:])\n return t.year, t.weekday(), t > START"),
    (stamp, "return datetime.strptime(x[:20], '%d/%b/%Y %H:%M:%S'), datetime.strptime(x[-6:], '%y%m%d').date()"),
    (stamp, "try:\n  return datetime.strptime(x[:11], '%d/%b/%Y').isoformat()\n except ValueError:\n  return None"),
    (mapping, "return x['name'], x.get('id'), x.get('other', 5), len(x), bool(x), 'id' in x"),
    (mapping, "return {**x, 'id': str(x['id']), 'new': None}"),
    (mapping, "d = json.loads(json.dumps(x))\n return dict(a=d['tags'], b=d.get('count'))"),
    (row, "a, b, c = x\n return Row(name=x.name, same=x['id'] == x[0], c=c), x.asDict(), x['count'], len(x)"),
    (array, "return int(((CENTRES - x) ** 2).sum(1).argmin()), (x, 1)"),
    (array, "return np.sqrt(np.sum(x * x)), x.mean(), (CENTRES * x).sum(), np.mean(x / CENTRES, axis=-1), x[-1]"),
    (array, "return -x / 3 + 2 * abs(x) if x.max() > 50 else np.square(x) - float(x.min())"),
    (number, "return np.array(f'{x} 2.5 1e3'.split(), float) + np.array([x / 2, 1.0, 2.0])"),
]


def exact(value):
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes(), value.flags.writeable
    if isinstance(value, dict):
        return dict, [(key, exact(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), getattr(value, "__fields__", None), [*map(exact, value)]
    return type(value), struct.pack("d", value) if isinstance(value, float) else repr(value)


def compare(body, records):
    """Gives the share of the records that raise nothing which were compiled."""
    names = dict(NAMES)
    exec(f"def function(x):\n {body}", names)
    function, outcomes = names["function"], []
    for record in records:
        try:
            outcomes.append((record, exact(function(record))))
        except Exception:
            continue
    owned = [*batches_in(dumps([copy.deepcopy(record) for record, _ in outcomes]))]  # so that they become columns
    step = CompiledStep(Operation.MAP, function, compile_record_step(Operation.MAP, function).program)
    assert [*map(exact, Batches(step.run(owned)))] == [wanted for _, wanted in outcomes], body
    share = step.records / len(outcomes)
    failing = [*batches_in(dumps([*map(copy.deepcopy, records)]))]
    assert first_error(Batches(step.run(failing))) == first_error(Fused(Batches(failing), [Operation.MAP], [function]))
    return share


def first_error(results):
    try:
        list(results)
    except Exception as error:
        return type(error), str(error)


@pytest.mark.parametrize(("make", "body"), FUNCTIONS, ids=range(len(FUNCTIONS)))
def test_a_function_gives_what_it_gives_when_called(make, body):
    rng = random.Random(body)
    assert compare(body, [make(rng) for _ in range(1500)]) > 0.8


ATOMS = ["a", "b", "é", " ", ".", r"\w", r"\W", r"\d", r"\s", "[ab]", "[^a]", r"[^\d=]", "😀"]


def pattern_of(rng, depth=0):
    def item():
        if rng.random() < 0.15:
            return rng.choice(["^", "$", r"\b", r"\A", r"\Z", "(?<=a)", r"(?<!\w)", "(?=b|1)", "(?!a+b)"])
        atom = f"({rng.choice(['', '?:'])}{pattern_of(rng, depth + 1)})" if not depth and rng.random() < 0.3 else None
        return (atom or rng.choice(ATOMS)) + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,3}", "*?", "+?", "??"])

    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))


def test_random_patterns():
    rng = random.Random(0)
    texts = ["".join(rng.choices("aaAbb12 =\n" * 6 + "é😀", k=rng.randrange(8))) for _ in range(60)]
    for _ in range(500):
        pattern = rng.choice(["", "", "(?i)", "(?m)", "(?s)"]) + pattern_of(rng)
        found = ", ".join(
            f"(m.group(), m.groups()) if (m := p.{way}(x)) else 0" for way in ("match", "search", "fullmatch")
        )
        replacement = r"<\1>" if re.compile(pattern).groups else "é"
        compare(
            f"p = re.compile({pattern!r})\n return {found}, p.findall(x), p.split(x), p.sub({replacement!r}, x)", texts
        )


@pytest.mark.parametrize("shape", [(1,), (7,), (8,), (9,), (130,), (500,), (3, 2), (2, 129), (40, 1)])
def test_sums_of_arrays_have_numpys_bits(shape):
    arrays = [*map(np.array, np.random.default_rng(0).normal(size=(300, *shape)))]
    assert compare("return x.sum(), x.sum(-1), x.mean(), np.mean(x, -1), x.argmax()", arrays) == 1


def test_records_keep_their_identity_where_they_are_shared(sc):
    def twice(n):
        record = {"n": n, "items": np.array([1.0, n / 2])}
        return record, record, record["items"]

    def is_shared(triple):
        triple[0]["n"] = triple[2][0] = -1
        return triple[1]["n"] == triple[1]["items"][0] == -1

    assert sc.range(5000, numSlices=2).map(twice).cache().map(is_shared).distinct().collect() == [True]
