"""Outputs that appear together, and only when all of them are complete."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Self

from clary._base.termination import scratch_folders


class Drafts:
    """Within `with`, files are written under hidden folders. They take their places if nothing is raised."""

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}  # Beside the targets, as a rename cannot cross file systems.
        self._drafts: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def reserve(self, path: Path) -> Path:
        """Where to write what is meant for `path`. It has the same extension."""
        target = os.path.realpath(path)
        folder = os.path.dirname(target)
        if target in self._drafts:
            raise ValueError(f"{path} is given for two outputs")
        if not os.path.isdir(folder):
            raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
        if os.path.exists(target) and not os.path.isfile(target):
            raise ValueError(f"cannot write {path}: it exists, and is not a regular file")
        if not os.access(folder, os.W_OK) or (os.path.exists(target) and not os.access(target, os.W_OK)):
            raise PermissionError(f"cannot write {path}: it or its folder is read-only")
        if folder not in self._folders:
            # It is noted before it is made, as an interrupt may come between.
            self._folders[folder] = os.path.join(folder, f".clary-{secrets.token_hex(8)}")
            scratch_folders.add(self._folders[folder])
            os.mkdir(self._folders[folder], 0o700)
        draft = os.path.join(self._folders[folder], path.name)
        if os.path.islink(path):  # Its name may be that of another file in the target's folder.
            draft = os.path.join(tempfile.mkdtemp(dir=self._folders[folder]), path.name)
        self._drafts[target] = draft
        return Path(draft)

    def discard(self) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            self.discard()
            scratch_folders.difference_update(self._folders.values())

    def _publish(self) -> None:
        for target, draft in self._drafts.items():
            if os.path.exists(target):
                with open(draft, "rb+") as file:  # So that a power cut leaves the old or the new.
                    os.fsync(file.fileno())
                shutil.copymode(target, draft)
        try:
            self._move()
        except KeyboardInterrupt:  # Some outputs may have appeared, so the rest must.
            self._move()
            raise

    def _move(self) -> None:
        for target, draft in self._drafts.items():
            if os.path.exists(draft):
                os.replace(draft, target)
