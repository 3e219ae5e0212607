"""What a query is, as data: syntax, typed expressions, plans, commands, and the contracts of data sources."""

from pyspk.sql.logical.plans import *
