"""A table's state at one version, and how actions change it."""

import dataclasses
import functools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.sql.datasources.delta import actions
from pyspk.sql.datasources.delta.actions import Action, Entry
from pyspk.sql.datasources.delta.metadata import Metadata

MAX_CHUNKS = 64
CLUSTERING = "delta.clustering"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """At the version -1 there is no table yet."""

    url: str
    version: int = -1
    protocol: Action = field(default_factory=dict)
    metadata: Metadata = field(default_factory=lambda: Metadata({}))
    files: Any = field(default_factory=lambda: actions.as_table("add", []))
    tombstones: Any = field(default_factory=lambda: actions.as_table("remove", []))
    transactions: Mapping[str, Action] = field(default_factory=dict)  # by application
    domains: Mapping[str, Action] = field(default_factory=dict)

    @property
    def exists(self) -> bool:
        return self.version >= 0

    @functools.cached_property
    def size(self) -> int:
        return int(pc.sum(self.files["size"]).as_py() or 0)

    def domain(self, name: str) -> Any:
        return json.loads(self.domains[name]["configuration"]) if name in self.domains else {}

    @property
    def clustered_by(self) -> list[list[str]]:
        """Each column by its physical names."""
        return list(self.domain(CLUSTERING).get("clusteringColumns", ()))

    def after(self, version: int, entries: Iterable[Entry]) -> "Snapshot":
        """Of several actions on one thing, the last counts."""
        protocol, metadata = self.protocol, self.metadata
        transactions, domains = dict(self.transactions), dict(self.domains)
        touched: dict[tuple[Any, ...], Entry] = {}
        for kind, action in entries:
            if kind in ("add", "remove"):
                touched[actions.key_of(action)] = kind, action
            elif kind == "protocol":
                protocol = actions.without_nulls(action)
            elif kind == "metaData":
                metadata = Metadata(actions.without_nulls(action))
            elif kind == "txn":
                transactions[action["appId"]] = action
            elif kind == "domainMetadata":
                domains[action["domain"]] = action
        return dataclasses.replace(
            self,
            version=version,
            protocol=protocol,
            metadata=metadata,
            files=_updated(self.files, "add", touched),
            tombstones=_updated(self.tombstones, "remove", touched),
            transactions=transactions,
            domains={name: action for name, action in domains.items() if not action.get("removed")},
        )


def _updated(table: Any, kind: str, touched: Mapping[tuple[Any, ...], Entry]) -> Any:
    if not touched:
        return table
    is_named = pc.is_in(table["path"], pa.array([key[0] for key in touched], pa.string()))
    if pc.any(is_named).as_py():
        named = table.filter(is_named)
        stays = [actions.key_of(each) not in touched for each in named.select(["path", "deletionVector"]).to_pylist()]
        table = pa.concat_tables([table.filter(pc.invert(is_named)), named.filter(pa.array(stays, pa.bool_()))])
    added = actions.as_table(kind, (action for own, action in touched.values() if own == kind))
    table = pa.concat_tables([table, added])
    return table.combine_chunks() if table["path"].num_chunks > MAX_CHUNKS else table
