from typing import Any

def solve_factors(
    starts: Any,
    others: Any,
    ratings: Any,
    fixed: Any,
    base: Any,
    penalty: float,
    alpha: float,
    is_implicit: bool,
    is_nonnegative: bool,
) -> Any: ...
