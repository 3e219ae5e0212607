"""DuckDB's SQL for each operator, as a template with a numbered hole for each argument."""

from collections.abc import Iterable

from pyspk.sql.logical.expressions import Literal, Operation, Operator

TEMPLATES = {
    Operator.AND: "({0} AND {1})",
    Operator.OR: "({0} OR {1})",
    Operator.NOT: "(NOT {0})",
    Operator.EQUAL: "({0} = {1})",
    Operator.NOT_EQUAL: "({0} <> {1})",
    Operator.NULL_SAFE_EQUAL: "({0} IS NOT DISTINCT FROM {1})",
    Operator.LESS: "({0} < {1})",
    Operator.LESS_OR_EQUAL: "({0} <= {1})",
    Operator.GREATER: "({0} > {1})",
    Operator.GREATER_OR_EQUAL: "({0} >= {1})",
    Operator.IS_NULL: "({0} IS NULL)",
    Operator.IS_NOT_NULL: "({0} IS NOT NULL)",
    Operator.IS_TRUE: "({0} IS TRUE)",
    Operator.IS_NOT_TRUE: "({0} IS NOT TRUE)",
    Operator.IS_NOT_FALSE: "({0} IS NOT FALSE)",
    Operator.STARTS_WITH: "starts_with({0}, {1})",
    Operator.ENDS_WITH: "ends_with({0}, {1})",
    Operator.CONTAINS: "contains({0}, {1})",
    Operator.ADD: "({0} + {1})",
    Operator.MULTIPLY: "({0} * {1})",
    Operator.UNLESS_NULL: "CASE WHEN ({0} IS NOT NULL) THEN {1} END",
    Operator.IDENTITY: "{0}",
    Operator.CAST: "CAST({0} AS {1})",
    Operator.FIELD: "struct_extract_at({0}, {1})",
    Operator.UTF8_BYTES: "encode({0})",
    Operator.BYTE_LENGTH: "CAST(strlen({0}) AS INTEGER)",
    Operator.HEX: "hex({0})",
}
SHORT_CIRCUITS = {  # outside a filter DuckDB computes both sides for every row
    Operator.AND: "CASE WHEN NOT {0} THEN false ELSE {0} AND {1} END",
    Operator.OR: "CASE WHEN {0} THEN true ELSE {0} OR {1} END",
}
MAX_PLAIN_OPTIONS = 5  # DuckDB would make a join of a longer IN, which reorders rows


def template_of(operation: Operation) -> str:
    operator, count = operation.operator, len(operation.args)
    if operator in SHORT_CIRCUITS and not operation.args[1].is_infallible:
        return SHORT_CIRCUITS[operator]
    if operator == Operator.CASE:
        branches = " ".join(f"WHEN {{{at}}} THEN {{{at + 1}}}" for at in range(0, count - 1, 2))
        return f"CASE {branches} ELSE {{{count - 1}}} END"
    if operator == Operator.COALESCE:
        return f"coalesce({_holes(range(count))})"
    return _membership(operation) if operator == Operator.IN else TEMPLATES[operator]


def _holes(positions: Iterable[int]) -> str:
    return ", ".join(f"{{{position}}}" for position in positions)


def _membership(test: Operation) -> str:
    options = dict(enumerate(test.args[1:], 1))
    constants = {at: option.value for at, option in options.items() if isinstance(option, Literal)}
    if len(options) <= MAX_PLAIN_OPTIONS or len(constants) < len(options):
        return f"({{0}} IN ({_holes(options)}))"
    known = [at for at, value in constants.items() if value is not None] or [*options]
    return f"(list_contains([{_holes(known)}], {{0}}) OR {'NULL' if len(known) < len(options) else 'false'})"
