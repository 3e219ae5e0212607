"""Delta's other settings that change answers, with the defaults that pyspk keeps to."""

OF_DELTA = {
    f"spark.databricks.delta.{name}": default
    for name, default in {
        "allowArbitraryProperties.enabled": "false",
        "changeDataFeed.timestampOutOfRange.enabled": "false",
        "checkLatestSchemaOnRead": "true",
        "dynamicPartitionOverwrite.enabled": "true",
        "formatCheck.enabled": "true",
        "replaceWhere.dataColumns.enabled": "true",
        "resolveMergeUpdateStructsByName.enabled": "true",
        "skipRecordingEmptyCommits": "true",
        "timeTravel.resolveOnIdentifier.enabled": "true",
        "updateAndMergeCastingFollowsAnsiEnabledFlag": "false",
        "write.txnVersion.autoReset.enabled": "false",
    }.items()
}
