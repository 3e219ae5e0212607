"""Options that pyspk once ignored or gave a meaning of its own. The tables that got them then are read as before."""

from pyspk.errors import NotSupportedError
from pyspk.sql.catalog.records import Table
from pyspk.sql.codecs.options import Options
from pyspk.sql.datasources.file.formats import format_name
from pyspk.sql.datasources.file.text import DECODES

# The files are plain, so only a write is refused for these.
ENCRYPTION = ("orc.encrypt", "orc.mask", "parquet.crypto.", "parquet.encryption.")
XML_PARSER = "useLegacyXMLParser"


def _is_encoded_text(table: Table) -> bool:
    encoding = Options(table.options).get("encoding", "charset") or "utf-8"
    return encoding.lower() not in ("utf-8", "utf8") and format_name(table.format) == "text"


def require_none(table: Table) -> None:
    """Of a new table, so that one which has them is known to be early."""
    if _is_encoded_text(table):
        raise NotSupportedError("a table of the format text with another encoding than UTF-8", "Use CSV.")
    if Options(table.options).flag(XML_PARSER):
        raise NotSupportedError(f"the option {XML_PARSER}")


def for_writing(table: Table) -> dict[str, str]:
    options = {key: value for key, value in table.options.items() if key.lower() != XML_PARSER.lower()}
    return options | {DECODES: "true"} if _is_encoded_text(table) else options


def for_reading(table: Table) -> dict[str, str]:
    return {key: value for key, value in for_writing(table).items() if not key.lower().startswith(ENCRYPTION)}
