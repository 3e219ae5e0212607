"""What becomes of each row that a MERGE, an UPDATE or a DELETE hands to a table."""

import enum


class RowChange(enum.IntEnum):
    COPY = 0  # it only shares a file with a changed row
    UPDATE = 1
    DELETE = 2
    INSERT = 3
    BEFORE_UPDATE = 4  # for a feed of changes


STAYING = [RowChange.COPY, RowChange.UPDATE, RowChange.INSERT]
