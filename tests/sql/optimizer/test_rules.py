"""Each rule has a file in fixtures/: queries, each with its plan just before that rule and just after.

`WRITE_PLANS=1` rewrites the plans. Read the difference before committing it.
"""

import os
import re
from pathlib import Path

import pytest

from pyspk.sql.logical import tree_text
from pyspk.sql.logical.traversal import nodes_of
from pyspk.sql.optimizer import RULES
from pyspk.sql.optimizer.goal import Goal, Seen

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def tables(spark, tmp_path):
    """`sales` is in files, `big` and `huge` are large enough for stages, and a frame is cached."""
    spark.range(4).selectExpr("id", "id * 1.5d price", "id % 2 shop").repartition(1).write.partitionBy("shop").parquet(
        str(tmp_path / "sales")
    )
    spark.read.parquet(str(tmp_path / "sales")).createTempView("sales")
    spark.range(1_000_000).createTempView("big")
    spark.range(9_000_000).createTempView("huge")
    spark.udf.register("twice", lambda n: 2 * n, "long")
    spark.range(5).selectExpr("id + 1 as next").cache()
    yield spark
    spark.catalog.clearCache()


def shown(plan, ids, folder):
    """Columns are numbered as they come."""
    text = tree_text.as_tree(tree_text.describe(plan)).replace(str(folder), "")
    return re.sub(r"#\d+", lambda match: f"#{ids.setdefault(match[0], len(ids))}", text)


def differences(before, after):
    def steps(plan):
        parts = (part for node in nodes_of(plan) for each in node.expressions for part in each.walk())
        return {step_name(part) for part in parts if part.args}

    return [("without", steps(before) - steps(after)), ("with", steps(after) - steps(before))]


def step_name(part):
    own = getattr(part, "template", None) or getattr(part, "operator", None) or getattr(part, "function", "")
    in_order = " in order" if getattr(part, "follows_order", False) else ""
    return f"{type(part).__name__} {getattr(getattr(own, 'func', own), '__name__', own)}{in_order}"


def case_text(spark, rule, query, folder):
    plan = spark.sql(query)._plan
    goal = Goal(Seen.ORDER, 2, is_on_cluster=True, cached=spark._state.cache_manager.entries)
    for earlier in RULES[: RULES.index(rule)]:
        plan = earlier(plan, goal)
    changed, ids = rule(plan, goal), {}
    assert [column.id for column in changed.output] == [column.id for column in plan.output]
    before, after = shown(plan, ids, folder), shown(changed, ids, folder)
    if after == before:  # a rule may change how an expression is computed, and keep its text
        after = "\n".join(f"{sign} {step}" for sign, steps in differences(plan, changed) for step in sorted(steps))
    return f"> {query}\n{before}\n" + (f"-- becomes\n{after}\n" if after else "-- is unchanged\n")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_a_rule_rewrites_plans_as_its_fixture_shows(tables, rule, tmp_path):
    fixture = FIXTURES / f"{rule.__name__}.txt"
    queries = re.findall(r"(?m)^> (.*)", fixture.read_text("utf-8"))
    found = "\n".join(case_text(tables, rule, query, tmp_path) for query in queries)
    if os.environ.get("WRITE_PLANS"):
        fixture.write_text(found, "utf-8")
    assert found == fixture.read_text("utf-8")
    assert "-- becomes" in found
