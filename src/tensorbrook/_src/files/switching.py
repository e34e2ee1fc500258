"""Changing what several files of a local folder hold, in one step.

Each first becomes a symbolic link to its own contents, by way of one shared link. Turning that
link changes them all. They then become plain files again, so only a kill leaves links behind.
"""

from __future__ import annotations

import os

from tensorbrook._src.core import errors
from tensorbrook._src.files import gfile


class Switch:
    """From the files of `folder` to those of the same names in `draft`, which is inside it."""

    def __init__(self, folder: str, draft: str) -> None:
        self._folder, self._draft = folder, draft
        self._work = os.path.join(folder, ".switch")
        self._shared = os.path.join(self._work, "shared")

    def turn(self) -> bool:
        """The result is False, and no file's contents have changed, if links cannot be made."""
        if "://" in self._folder:
            return False
        try:
            self._link_to_old_contents()
            self._symlink(os.path.relpath(self._draft, self._work), self._shared)
        except (OSError, errors.OpError):
            return False
        finally:
            self.settle()
        return True

    def _link_to_old_contents(self) -> None:
        gfile.makedirs(old := os.path.join(self._work, "old"))
        self._symlink("old", self._shared)
        gfile.sync_folder(self._folder)
        shared = os.path.join(os.path.realpath(self._work), "shared")
        for source, _, files in os.walk(self._draft):
            part = os.path.relpath(source, self._draft)
            parent, kept = (os.path.realpath(os.path.join(x, part)) for x in (self._folder, old))
            for each in (parent, kept):
                gfile.makedirs(each)
                gfile.sync_folder(os.path.dirname(each))
            for name in files:
                if os.path.exists(path := os.path.join(parent, name)):  # Or it links to nothing.
                    os.link(os.path.realpath(path), os.path.join(kept, name))
                    gfile.sync_folder(kept)
                self._symlink(os.path.relpath(os.path.join(shared, part, name), parent), path)

    def _symlink(self, target: str, path: str) -> None:
        os.symlink(target, spare := self._vacant_name())
        gfile.replace(spare, path)

    def _vacant_name(self) -> str:
        if os.path.lexists(spare := os.path.join(self._work, "spare")):
            gfile.remove(spare)
        return spare

    def settle(self) -> None:
        """Make plain files of any links, with the contents that they have now."""
        if not os.path.isdir(self._work):
            return
        for name in files_in(self._draft):
            path = os.path.join(self._folder, name)
            if not os.path.islink(path) or ".switch" not in os.readlink(path).split(os.sep):
                continue
            if os.path.exists(path):
                with gfile.reporting(path):
                    os.link(os.path.realpath(path), spare := self._vacant_name())
                gfile.replace(spare, path)
            else:
                gfile.remove(path)
        gfile.rmtree(self._work)


def files_in(root: str) -> list[str]:
    """The names, from a local folder, of the files at any depth in it."""
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(root) for name in names)
    return [os.path.relpath(path, root) for path in paths]
