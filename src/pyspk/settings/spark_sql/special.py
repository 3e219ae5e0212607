"""Spark's SQL settings that a running session cannot change, and those that it no longer has."""

from typing import NamedTuple

STATIC = (
    "artifact.copyFromLocalToFs.allowDestLocal",
    "avro.schemaUrlAllowedSchemes",
    "broadcastExchange.maxThreadThreshold",
    "cache.serializer",
    "catalog.spark_catalog.defaultDatabase",
    "catalogImplementation",
    "codegen.cache.maxEntries",
    "codegen.comments",
    "debug",
    "defaultUrlStreamHandlerFactory.enabled",
    "event.truncate.length",
    "extensions",
    "extensions.test.loadFromCp",
    "filesourceTableRelationCacheSize",
    "globalTempDatabase",
    "hive.thriftServer.http.sniHostCheckEnabled",
    "hive.thriftServer.singleSession",
    "kafka.disallowedOptions",
    "legacy.hive.thriftServer.allowSettingSystemProperties",
    "legacy.sessionInitWithConfigDefaults",
    "metadataCacheTTLSeconds",
    "queryExecutionListeners",
    "reflect.allowList",
    "restrictedMode.enabled",
    "resultQueryStage.maxThreadThreshold",
    "shuffleExchange.maxThreadThreshold",
    "sources.disabledJdbcConnProviderList",
    "sources.schemaStringLengthThreshold",
    "streaming.streamingQueryListeners",
    "streaming.ui.enabled",
    "streaming.ui.enabledCustomMetricList",
    "streaming.ui.retainedProgressUpdates",
    "streaming.ui.retainedQueries",
    "subquery.maxThreadThreshold",
    "ui.retainedExecutions",
    "warehouse.dir",
)


class Removed(NamedTuple):
    last_default: str  # the one value that is still allowed
    successor: str | None = None


REMOVED = {
    "ansi.strictIndexOperator": Removed("true"),
    "execution.pandas.respectSessionTimeZone": Removed("true"),
    "fromJsonForceNullableSchema": Removed("true"),
    "hive.verifyPartitionPath": Removed("false", "files.ignoreMissingFiles"),
    "legacy.allowCreatingManagedTableUsingNonemptyLocation": Removed("false"),
    "legacy.avro.datetimeRebaseModeInRead": Removed("CORRECTED", "avro.datetimeRebaseModeInRead"),
    "legacy.avro.datetimeRebaseModeInWrite": Removed("CORRECTED", "avro.datetimeRebaseModeInWrite"),
    "legacy.compareDateTimestampInTimestamp": Removed("true"),
    "legacy.parquet.datetimeRebaseModeInWrite": Removed("CORRECTED", "parquet.datetimeRebaseModeInWrite"),
    "legacy.parquet.int96RebaseModeInRead": Removed("CORRECTED", "parquet.int96RebaseModeInRead"),
    "legacy.parquet.int96RebaseModeInWrite": Removed("CORRECTED", "parquet.int96RebaseModeInWrite"),
    "optimizer.planChangeLog.batches": Removed("", "planChangeLog.batches"),
    "optimizer.planChangeLog.level": Removed("trace", "planChangeLog.level"),
    "optimizer.planChangeLog.rules": Removed("", "planChangeLog.rules"),
    "optimizer.runtimeFilter.semiJoinReduction.enabled": Removed("false"),
    "parquet.int64AsTimestampMillis": Removed("false", "parquet.outputTimestampType"),
}
