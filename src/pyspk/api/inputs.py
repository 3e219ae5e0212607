"""Reading files as RDDs, in the partitions that Spark would make."""

import math
import os
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from pyspk.api.application import Application, call_site
from pyspk.api.outputs import Path, hadoop_settings, own_options, refuse_converters
from pyspk.errors import NotSupportedError, PathError
from pyspk.files import plain, splits
from pyspk.files.paths import File, list_files
from pyspk.files.splits import Split, SplitReader
from pyspk.files.stores.base import StoreOptions
from pyspk.plan.node import LineageNode
from pyspk.plan.pipeline import piped
from pyspk.plan.sources import FileScan
from pyspk.plan.steps import map_step

INPUT_FORMATS = {
    f"org.apache.hadoop.{package}.{name}InputFormat": name
    for package in ("mapred", "mapreduce.lib.input")
    for name in ("Text", "KeyValueText", "SequenceFile")
}
MIN_BINARY_PARTITION, MAX_BINARY_PARTITION = 4 << 20, 128 << 20


class Input(NamedTuple):
    """Paths, and the settings that they are read with."""

    paths: str
    folder: str
    settings: Mapping[str, str]
    locates: bool = True  # whether tasks can run where the blocks lie
    options: StoreOptions = ()

    @classmethod
    def of(cls, application: Application, path: Path | None, conf: Mapping[str, Any] | None = None) -> "Input":
        settings = hadoop_settings(application, conf)
        paths = settings.get("mapreduce.input.fileinputformat.inputdir") if path is None else os.fspath(path)
        if paths is None:
            raise PathError("the configuration names no mapreduce.input.fileinputformat.inputdir")
        return cls(paths, application.folder, settings, application.is_on_cluster, own_options(conf))

    def files(self, skip_folders: bool = False) -> list[File]:
        recursive = self.settings.get("mapreduce.input.fileinputformat.input.dir.recursive", "").lower() == "true"
        return list_files(self.paths, self.folder, recursive=recursive, skip_folders=skip_folders, options=self.options)

    def scan(self, reader: SplitReader, min_partitions: int | None, min_bytes: int = 1) -> LineageNode:
        """Hadoop's old API aims at a number of splits. Its new one, with None, only bounds their size."""

        def cut() -> list[list[Split]]:
            files = self.files()
            if min_partitions is None:
                goal = int(self.settings.get("mapreduce.input.fileinputformat.split.maxsize", sys.maxsize))
            else:
                goal = sum(file.size for file in files) // max(min_partitions, 1)
            least = max(min_bytes, int(self.settings.get("mapreduce.input.fileinputformat.split.minsize", 1)))
            block = int(self.settings.get("fs.local.block.size", splits.BLOCK_BYTES))
            return splits.cut(files, lambda file: max(least, min(goal, file.block_bytes or block)), reader.decompresses)

        return self._named(FileScan(cut, reader, self.locates))

    def lines(self, min_partitions: int | None, as_bytes: bool = False, with_offsets: bool = False) -> LineageNode:
        delimiter = self.settings.get("textinputformat.record.delimiter", "").encode() or None
        return self.scan(plain.Lines(delimiter, as_bytes, with_offsets), min_partitions)

    def whole_files(self, reader: plain.WholeFiles, min_partitions: int) -> LineageNode:
        def pack() -> list[list[Split]]:
            files = self.files(skip_folders=True)
            if reader.is_text:
                return splits.pack(files, math.ceil(sum(file.size for file in files) / min_partitions))
            share = sum(file.size + MIN_BINARY_PARTITION for file in files) // min_partitions
            return splits.pack(files, min(MAX_BINARY_PARTITION, max(MIN_BINARY_PARTITION, share)))

        return self._named(FileScan(pack, reader, self.locates))

    def pairs(self, format_class: str, converters: tuple[str | None, ...], min_partitions: int | None) -> LineageNode:
        from pyspk.files.sequence import SYNC_INTERVAL, SequenceFile

        refuse_converters(converters)
        match INPUT_FORMATS.get(format_class):
            case "Text":
                return self.lines(min_partitions, with_offsets=True)
            case "KeyValueText":
                separator = self.settings.get("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t")[0]
                split = map_step(lambda line: line.partition(separator)[::2])
                return piped(self.lines(min_partitions), split, site=call_site())
            case "SequenceFile":
                return self.scan(SequenceFile(), min_partitions, SYNC_INTERVAL)
        known = "It has TextInputFormat, KeyValueTextInputFormat and SequenceFileInputFormat."
        raise NotSupportedError(f"the JVM class {format_class}", known)

    def pickles(self, min_partitions: int) -> LineageNode:
        from pyspk.files.pickles import PickleFile
        from pyspk.files.sequence import SYNC_INTERVAL

        return self.scan(PickleFile(), min_partitions, SYNC_INTERVAL)

    def _named(self, scan: FileScan) -> LineageNode:
        node = LineageNode(scan, site=call_site())
        node.name = self.paths
        return node
