"""Unpacks tar files, and nothing of them outside the folder that is meant."""

import os
import shutil
import tarfile
from pathlib import Path


def unpack_tar(path: str, empty_folder: str) -> None:
    with tarfile.open(path) as archive:
        if hasattr(tarfile, "data_filter"):
            archive.extractall(empty_folder, filter="data")
        else:  # before Python 3.11.4, so on Debian 12
            _unpack_plain_data(archive, Path(empty_folder).resolve())


def _unpack_plain_data(archive: tarfile.TarFile, folder: Path) -> None:
    """Symbolic links are made last, so that nothing is written through one."""
    links = {}
    for member in archive:
        name = Path(member.name.lstrip("/"))
        if ".." in name.parts:
            raise tarfile.ExtractError(f"{member.name!r} would lie outside the folder")
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if member.isdir():
            target.mkdir(exist_ok=True)
        elif member.issym():
            links[target] = member.linkname
        elif (member.isfile() or member.islnk()) and (source := archive.extractfile(member)):
            with source, open(target, "wb") as file:
                shutil.copyfileobj(source, file)
            target.chmod(member.mode & 0o755 | 0o600)
            os.utime(target, (member.mtime, member.mtime))
        else:
            raise tarfile.ExtractError(f"{member.name!r} is a special file")
    for link, destination in links.items():
        link.symlink_to(destination)
    for link, destination in links.items():
        if os.path.isabs(destination) or not Path(os.path.realpath(link)).is_relative_to(folder):
            raise tarfile.ExtractError(f"{str(link.relative_to(folder))!r} links to a place outside the folder")
