"""ORC, through Arrow. A file holds a timestamp as the machine's wall clock, and old dates by the Julian calendar."""

from pyspk.sql.datasources.file.orc.format import Orc

__all__ = ["Orc"]
