"""One conformance suite, for every scheme and for TensorFlow's local files."""

import os
import subprocess
import sys
import uuid

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem

import tensorbrook
from tensorbrook._src.files import checksums
from tensorbrook._src.files.gfile import write_atomically


class Custom(LocalFileSystem):
    protocol = "custom"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("custom://"))


fsspec.register_implementation("custom", Custom, clobber=True)


class Folder:
    """A fresh directory that holds `file` and the empty `folder`."""

    def __init__(self, tf, root):
        self.errors, self.gfile, self.root = tf.errors, tf.io.gfile, root
        self.gfile.makedirs(self / "folder")
        self.write(self / "file", "text")

    def __truediv__(self, name):
        return f"{self.root}/{name}"

    def write(self, path, text, mode="w"):
        with self.gfile.GFile(path, mode) as file:
            file.write(text)

    def read(self, path):
        with self.gfile.GFile(path) as file:
            return file.read()


@pytest.fixture(params=["tensorflow", "local", "file://", "custom://", "ram://", "memory://"])
def here(request, tmp_path):
    if request.param == "tensorflow":
        return Folder(request.getfixturevalue("oracle"), str(tmp_path))
    if request.param in ("ram://", "memory://"):
        return Folder(tensorbrook, request.param + uuid.uuid4().hex)
    return Folder(tensorbrook, request.param.removeprefix("local") + str(tmp_path))


CODES = {"NF": "NotFound", "FP": "FailedPrecondition", "AE": "AlreadyExists"}
CODES["IA"] = "InvalidArgument"
STATES = ["missing", "absent/missing", "file", "folder", "file/below"]


def with_source(here, move, path, overwrite):
    here.write(here / "source", "new")
    move(here / "source", path, overwrite)
    assert here.read(path) == "new"


# What each operation gives in each of STATES. `nf` is OK where no parent directory is needed.
TABLE = {
    "write": ("OK nf OK FP FP", lambda h, p: h.write(p, "x")),
    "append": ("OK nf OK FP FP", lambda h, p: h.write(p, "x", "a")),
    "read": ("NF NF OK FP FP", lambda h, p: h.read(p)),
    "mkdir": ("OK nf OK OK FP", lambda h, p: h.gfile.mkdir(p)),
    "makedirs": ("OK OK FP OK FP", lambda h, p: h.gfile.makedirs(p)),
    "remove": ("NF NF OK FP FP", lambda h, p: h.gfile.remove(p)),
    "rmtree": ("NF NF OK OK NF", lambda h, p: h.gfile.rmtree(p)),
    "stat": ("NF NF OK OK FP", lambda h, p: h.gfile.stat(p)),
    "listdir": ("NF NF NF OK NF", lambda h, p: h.gfile.listdir(p)),
    "rename from": ("NF NF OK OK FP", lambda h, p: h.gfile.rename(p, h / "new")),
    "copy from": ("NF NF OK IA FP", lambda h, p: h.gfile.copy(p, h / "new")),
    "rename to": ("OK nf AE AE FP", lambda h, p: with_source(h, h.gfile.rename, p, False)),
    "copy to": ("OK nf AE AE FP", lambda h, p: with_source(h, h.gfile.copy, p, False)),
    "rename over": ("OK nf OK FP FP", lambda h, p: with_source(h, h.gfile.rename, p, True)),
    "copy over": ("OK nf OK FP FP", lambda h, p: with_source(h, h.gfile.copy, p, True)),
}


@pytest.mark.parametrize("operation", TABLE)
def test_status_in_each_state(here, operation):
    expected, run = TABLE[operation]
    expected = expected.replace("nf", "OK" if here.root.startswith(("ram", "mem")) else "NF")
    root, found = here.root, []
    for index, state in enumerate(STATES):
        here.root = f"{root}/{index}"
        here.gfile.makedirs(here / "folder")
        here.write(here / "file", "text")
        try:
            run(here, here / state)
            found.append("OK")
        except here.errors.OpError as error:
            found.append(type(error).__name__.removesuffix("Error"))
    assert found == [CODES.get(code, code) for code in expected.split()]


def test_questions(here):
    assert [here.gfile.exists(here / state) for state in STATES] == [0, 0, 1, 1, 0]
    assert [here.gfile.isdir(here / state) for state in STATES] == [0, 0, 0, 1, 0]
    found = here.gfile.stat(here / "folder/.././/file")
    assert (found.length, found.is_directory) == (4, False) and found.mtime_nsec > 1e18
    assert sorted(here.gfile.listdir(here.root)) == ["file", "folder"]


def test_reading_and_writing(here):
    here.write(here / "file", "\r\nné\nlast", "a")
    file, other = here.gfile.GFile(here / "file"), here.gfile.GFile(here / "file", "rb")
    assert (file.read(2), other.read(1), file.tell(), file.size()) == ("te", b"t", 2, 14)
    assert list(file) == ["xt\n", "né\n", "last"]
    other.seek(-4, 2)
    other.seek(1, 1)
    assert other.read(100) == b"ast"
    with pytest.raises(here.errors.PermissionDeniedError):
        file.write("x")
    with pytest.raises(here.errors.InvalidArgumentError):
        here.gfile.GFile(here / "file", "x")
    with here.gfile.GFile(here / "file", "wb") as file:
        file.write(b"abc")
        file.flush()
        assert (file.tell(), here.read(here / "file")) == (3, "abc")


def test_trees(here):
    here.gfile.makedirs(here / "folder/a/empty")
    for name in ("a/x1", "a/x2", "a/.y", "[z]"):
        here.write(here / f"folder/{name}", name)
    matching = lambda p: sorted(x[len(here.root) + 1 :] for x in here.gfile.glob(here / p))
    assert matching("**/?/x[0-9]") == ["folder/a/x1", "folder/a/x2"]
    assert matching("folder/a/x[^1]") == ["folder/a/x2"]
    assert matching("folder/a/*.y") == ["folder/a/.y"]
    assert matching(r"folder/\[z\]") == ["folder/[z]"]
    assert matching("**/x1") == matching("none/*") == matching("file/*") == []
    here.gfile.rename(here / "folder", here / "moved")
    walked = [
        (top, folders, sorted(files)) for top, folders, files in here.gfile.walk(here / "moved")
    ]
    assert walked == [
        (here / "moved", ["a"], ["[z]"]),
        (here / "moved/a", ["empty"], [".y", "x1", "x2"]),
        (here / "moved/a/empty", [], []),
    ]
    assert list(here.gfile.walk(here / "file")) == []
    here.gfile.rmtree(here / "moved")
    assert here.gfile.listdir(here.root) == ["file"]


def test_between_schemes(tf, tmp_path):
    here, remote = Folder(tf, str(tmp_path)), f"ram://{uuid.uuid4().hex}"
    tf.io.gfile.copy(tmp_path / "file", remote)
    assert here.read(remote) == "text"
    with pytest.raises(tf.errors.UnimplementedError):
        tf.io.gfile.rename(remote, here / "back")
    with pytest.raises(tf.errors.UnimplementedError):
        tf.io.gfile.exists("unheardof://a/b")
    assert {"", "file", "ram", "gs"} <= set(tf.io.gfile.get_registered_schemes())
    with pytest.raises(FileNotFoundError):
        tf.experimental.register_filesystem_plugin(here / "missing.so")


def test_nothing_is_lost_by_accident(tmp_path):
    here = Folder(tensorbrook, str(tmp_path))
    here.gfile.copy(here / "file", here / "./file", True)
    os.symlink(tmp_path, here / "folder/link")
    here.gfile.rmtree(here / "folder")
    with pytest.raises(TypeError):
        write_atomically(here / "file", object())
    assert os.listdir(tmp_path) == ["file"] and here.read(here / "file") == "text"


def test_local_files_need_no_heavy_import():
    program = "import sys, tensorbrook as tf; tf.io.gfile.listdir('.'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"fsspec", "google.protobuf"} & set(loaded)


def test_checksums():
    assert checksums.crc32c(b"123456789") == 0xE3069283
    data = os.urandom(600_000)
    assert checksums.crc32c(bytearray(data[9:]), checksums.crc32c(data[:9])) == checksums.crc32c(
        data
    )
