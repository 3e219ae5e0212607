"""User-defined types. PySpark needs them in a module that it can import."""

from pyspark.sql import types as T


class SpotType(T.UserDefinedType):
    @classmethod
    def sqlType(cls):
        return T.StructType().add("x", "double", False).add("tags", T.ArrayType(T.IntegerType()))

    @classmethod
    def module(cls):
        return "spots"

    def serialize(self, spot):
        return spot.x, spot.tags

    def deserialize(self, datum):
        return Spot(datum[0], datum[1])


class Spot:
    __UDT__ = SpotType()

    def __init__(self, x, tags=None):
        self.x, self.tags = x, tags

    def __repr__(self):
        return f"Spot({self.x}, {self.tags})"


class DayType(T.UserDefinedType):
    @classmethod
    def sqlType(cls):
        return T.DateType()

    @classmethod
    def module(cls):
        return "spots"

    def simpleString(self):
        return "day"

    def serialize(self, day):
        return day.date

    def deserialize(self, datum):
        return Day(datum)


class Day:
    __UDT__ = DayType()

    def __init__(self, date):
        self.date = date

    def __repr__(self):
        return f"Day({self.date})"
