"""A lineage as text."""

from pyspk.plan.node import LineageNode

MAX_INDENT = 40  # levels; a lineage may be thousands of shuffles deep


def node_title(node: LineageNode) -> str:
    return f"{node.name + ' ' if node.name else ''}{node.impl.kind}[{node.id}] at {node.site}"


def lineage_text(last: LineageNode, compiles: bool) -> str:
    """Each node above its parents. A shuffle begins an indented block, which shows its number of partitions."""
    lines, seen = [], set()
    stack = [(last, 0, True)]
    while stack:
        node, depth, begins_stage = stack.pop()
        indent = "   " * min(depth, MAX_INDENT)
        opening = f"{indent[:-2]}{'+-' if depth else ''}({node.num_partitions})" if begins_stage else f"{indent} | "
        lines.append(f"{opening} {node_title(node)} [{node.level or ''}]{' (see above)' if node.id in seen else ''}")
        if node.id not in seen:
            seen.add(node.id)
            lines += [f"{indent} |      {detail}" for detail in reversed(node.impl.describe(compiles))]
            stack += [(shuffle.parent, depth + 1, True) for shuffle in reversed(node.impl.shuffles)]
            stack += [(parent, depth, False) for parent in reversed(node.impl.parents)]
    return "\n".join(lines)
