from pyspk._native.column import Column
from pyspk._native.kernels.state import EvalState

DIRECTIVES: str

def parse(format: bytes, months: bytes, frame: EvalState, values: Column) -> Column | None: ...
