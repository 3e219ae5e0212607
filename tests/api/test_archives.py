"""`addArchive`, also on a Python whose tarfile has no filters."""

import io
import os
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
from pyspark import SparkFiles

from pyspk.errors import JobError


@pytest.fixture(params=["this Python", "before 3.11.4"], autouse=True)
def _python(request, monkeypatch):
    if request.param == "before 3.11.4":
        monkeypatch.delattr(tarfile, "data_filter", raising=False)
        monkeypatch.setattr(tarfile.TarFile, "extractall", None)


def packed(folder, *members):
    """Each member is a name, a type, and a file's text or a link's destination."""
    with tarfile.open(folder / "bundle.tgz", "w:gz") as archive:
        for name, kind, text in members:
            member = tarfile.TarInfo(name)
            member.type, member.mode = kind, 0o4777
            if kind == tarfile.REGTYPE:
                member.size = len(text)
            else:
                member.linkname = text
            archive.addfile(member, io.BytesIO(text.encode()))
    return f"{archive.name}#unpacked"


def test_files_folders_and_links_are_unpacked(start, tmp_path):
    members = [
        ("./", tarfile.DIRTYPE, ""),
        ("empty", tarfile.DIRTYPE, ""),
        ("lib/soft", tarfile.SYMTYPE, "../bin/tool"),
        ("bin/tool", tarfile.REGTYPE, "text"),
        ("hard", tarfile.LNKTYPE, "bin/tool"),
    ]
    sc = start()
    sc.addArchive(packed(tmp_path, *members))
    names = sc.parallelize(["bin/tool", "lib/soft", "hard"])
    assert names.map(lambda name: Path(SparkFiles.get("unpacked"), name).read_text()).collect() == ["text"] * 3
    assert os.stat(SparkFiles.get("unpacked/bin/tool")).st_mode & 0o7777 == 0o755
    assert os.listdir(SparkFiles.get("unpacked/empty")) == []


def test_nothing_is_written_or_linked_outside_the_folder(start, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine").write_text("kept")
    climb = "../" * 30 + str(outside)
    archives = [
        [(f"{climb}/mine", tarfile.REGTYPE, "lost")],
        [("door", tarfile.SYMTYPE, str(outside)), ("door/mine", tarfile.REGTYPE, "lost")],
        [("door", tarfile.SYMTYPE, climb), ("door/new", tarfile.SYMTYPE, "mine")],
        [("door", tarfile.SYMTYPE, climb)],
        [("in/up", tarfile.SYMTYPE, ".."), ("in/up/door", tarfile.SYMTYPE, "..")],
        [("door", tarfile.LNKTYPE, f"{climb}/mine"), ("door", tarfile.REGTYPE, "lost")],
        [("pipe", tarfile.FIFOTYPE, "")],
    ]
    sc = start()
    for members in archives:
        with pytest.raises(JobError, match="cannot unpack"):
            sc.addArchive(packed(tmp_path, *members))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("mine", "kept")]

    with suppress(JobError):  # the newest Pythons shorten this link instead of refusing it
        sc.addArchive(packed(tmp_path, ("here", tarfile.SYMTYPE, "."), ("door", tarfile.SYMTYPE, "here/..")))
    unpacked = Path(SparkFiles.get("unpacked")).resolve()
    assert (unpacked / "door").resolve().is_relative_to(unpacked)
