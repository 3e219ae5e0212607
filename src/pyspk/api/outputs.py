"""Saving RDDs as folders of part files."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any, NamedTuple

from pyspk._native.stream import Records, Stream
from pyspk.api.application import Application, call_site
from pyspk.errors import NotSupportedError, PathError
from pyspk.files.codecs import HADOOP_PACKAGE, Codec, codec_of_class
from pyspk.files.commit import Staging, open_attempt, options_for_attempt
from pyspk.files.paths import absolute
from pyspk.files.plain import write_lines
from pyspk.files.stores import options_among
from pyspk.files.stores.base import StoreOptions
from pyspk.plan.node import LineageNode
from pyspk.plan.pipeline import piped
from pyspk.runtime.workspace import Workspace

Writer = Callable[[Stream, IO[bytes]], None]
Path = str | os.PathLike[str]

OUTPUT_FORMATS = {
    f"org.apache.hadoop.{package}.{name}OutputFormat": name
    for package in ("mapred", "mapreduce.lib.output")
    for name in ("Text", "SequenceFile")
}
OLD_KEYS = {  # Hadoop still takes these
    "mapred.output.dir": "mapreduce.output.fileoutputformat.outputdir",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.output.key.class": "mapreduce.job.output.key.class",
    "mapred.output.value.class": "mapreduce.job.output.value.class",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapreduce.outputformat.class": "mapreduce.job.outputformat.class",
    "mapred.input.dir": "mapreduce.input.fileinputformat.inputdir",
    "mapred.input.dir.recursive": "mapreduce.input.fileinputformat.input.dir.recursive",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.max.split.size": "mapreduce.input.fileinputformat.split.maxsize",
}


def hadoop_settings(application: Application, overrides: Mapping[str, Any] | None = None) -> dict[str, str]:
    merged = [*application.hadoop.items(), *(overrides or {}).items()]
    return {OLD_KEYS.get(key, key): str(value) for key, value in merged}


def own_options(conf: Mapping[str, Any] | None) -> StoreOptions:
    return options_among({key: str(value) for key, value in (conf or {}).items()})


def marks_success(application: Application) -> bool:
    return (
        hadoop_settings(application).get("mapreduce.fileoutputcommitter.marksuccessfuljobs", "true").lower() == "true"
    )


class WritePart(NamedTuple):
    """Writes an attempt's file, and gives its name as the partition's one record."""

    staging: str
    writer: Writer
    codec: Codec | None
    options: StoreOptions

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        name, options = f"attempt-{task.attempt_id}", options_for_attempt(self.options, task.attempt_number)
        with open_attempt(self.staging, name, self.codec, options) as file:
            self.writer(source, file)
        return Records([name])


def save(
    application: Application,
    node: LineageNode,
    path: Path,
    writer: Writer,
    codec: Codec | None = None,
    prefix: str = "part-",
    mark_success: bool = True,
    options: StoreOptions = (),
) -> None:
    partitions = range(node.num_partitions)
    with Staging(absolute(path, application.folder), options=options) as staging:
        write = WritePart(staging.url, writer, codec, options)
        with application.start(piped(node, write, site=call_site()), partitions) as job:
            attempts = job.records(job.wait())
        parts = {
            attempt: f"{prefix}{index:05}{codec.ending if codec else ''}" for index, attempt in enumerate(attempts)
        }
        staging.commit(parts, mark_success and marks_success(application))


def _codec(settings: Mapping[str, str], named: str | None, default: str) -> Codec | None:
    if not named and settings.get("mapreduce.output.fileoutputformat.compress", "").lower() == "true":
        named = settings.get("mapreduce.output.fileoutputformat.compress.codec", HADOOP_PACKAGE + default)
    return codec_of_class(named) if named else None


def save_text(application: Application, node: LineageNode, path: Path, codec_class: str | None) -> None:
    save(application, node, path, write_lines, _codec(hadoop_settings(application), codec_class, "GzipCodec"))


def save_pickles(application: Application, node: LineageNode, path: Path, batch_size: int) -> None:
    from pyspk.files.pickles import write_pickles

    save(application, node, path, functools.partial(write_pickles, batch_size))


class HadoopOutput(NamedTuple):
    """The arguments of the `saveAsHadoop…` family. What is None comes from `conf`."""

    is_new_api: bool
    conf: Mapping[str, Any] | None = None
    converters: tuple[str | None, ...] = ()
    path: Path | None = None
    format_class: str | None = None
    key_class: str | None = None
    value_class: str | None = None
    codec_class: str | None = None


def save_pairs(
    application: Application, node: LineageNode, first: Callable[[], list[Any]], output: HadoopOutput
) -> None:
    """`first` gives the first record, whose types stand for all where no classes are named."""
    from pyspk.files import sequence, writables

    refuse_converters(output.converters)
    settings, options = hadoop_settings(application, output.conf), own_options(output.conf)
    format_key = "mapreduce.job.outputformat.class" if output.is_new_api else "mapred.output.format.class"
    format_class = output.format_class or settings.get(format_key, "org.apache.hadoop.mapred.TextOutputFormat")
    if format_class not in OUTPUT_FORMATS:
        raise NotSupportedError(
            f"the JVM class {format_class}", "It has TextOutputFormat and SequenceFileOutputFormat."
        )
    path = output.path or settings.get("mapreduce.output.fileoutputformat.outputdir")
    if not path:
        raise PathError("the configuration names no mapreduce.output.fileoutputformat.outputdir")
    prefix = f"{settings.get('mapreduce.output.basename', 'part')}-r-" if output.is_new_api else "part-"
    if OUTPUT_FORMATS[format_class] == "Text":
        separator = settings.get("mapreduce.output.textoutputformat.separator", "\t")
        codec = _codec(settings, output.codec_class, "GzipCodec")
        save(application, node, path, functools.partial(_write_pair_lines, separator), codec, prefix, options=options)
        return
    classes = [
        output.key_class or settings.get("mapreduce.job.output.key.class"),
        output.value_class or settings.get("mapreduce.job.output.value.class"),
    ]
    sample = (None, None) if all(classes) else next(_pairs(first()), None)
    if sample is None:
        raise ValueError("the RDD is empty, so its key and value classes have to be named")
    kinds = [
        writables.short_name(name) if name else writables.writable_for(item) for name, item in zip(classes, sample)
    ]
    write = functools.partial(
        sequence.write_pairs, kinds[0], kinds[1], _codec(settings, output.codec_class, "DefaultCodec")
    )
    save(application, node, path, lambda records, file: write(_pairs(records), file), None, prefix, options=options)


def refuse_converters(converters: Iterable[str | None]) -> None:
    for converter in filter(None, converters):
        raise NotSupportedError(f"the JVM class {converter}", "Convert the records with map instead.")


def _pairs(records: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for record in records:
        if not isinstance(record, tuple) or len(record) != 2:
            raise TypeError(f"a Hadoop file holds (key, value) tuples, and {record!r:.80} is not one")
        yield record


def _write_pair_lines(separator: str, records: Stream, file: IO[bytes]) -> None:
    from pyspk.files.writables import as_text

    fields = ([as_text(item) for item in pair if item is not None] for pair in _pairs(records))
    write_lines(Records(separator.join(texts) for texts in fields if texts), file)
