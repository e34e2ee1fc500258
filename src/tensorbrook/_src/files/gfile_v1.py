"""tf.compat.v1.gfile: the same operations under TensorFlow 1's names."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.files import gfile


def Exists(filename: Any) -> bool:
    return gfile.exists(filename)


def Glob(filename: Any) -> list[str]:
    return gfile.glob(filename)


def Stat(filename: Any) -> Any:
    return gfile.stat(filename)


def Remove(filename: Any) -> None:
    gfile.remove(filename)


def IsDirectory(dirname: Any) -> bool:
    return gfile.isdir(dirname)


def ListDirectory(dirname: Any) -> list[str]:
    return gfile.listdir(dirname)


def MkDir(dirname: Any) -> None:
    gfile.mkdir(dirname)


def MakeDirs(dirname: Any) -> None:
    gfile.makedirs(dirname)


def DeleteRecursively(dirname: Any) -> None:
    gfile.rmtree(dirname)


def Copy(oldpath: Any, newpath: Any, overwrite: bool = False) -> None:
    gfile.copy(oldpath, newpath, overwrite)


def Rename(oldname: Any, newname: Any, overwrite: bool = False) -> None:
    gfile.rename(oldname, newname, overwrite)


def Walk(top: Any, in_order: bool = True) -> Any:
    return gfile.walk(top, in_order)
