import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

import tensorbrook as tb
from tensorbrook._src.files import backends
from tests.formats import saving_forever
from tests.formats.saving_forever import KINDS

CHANGES = ("open", "sync", "mkdir", "remove", "rmdir", "rename")


def before_each_change(monkeypatch, hook):
    for name in CHANGES:

        def hooked(self, *args, name=name, original=getattr(backends.Local, name)):
            if args[1:] != ("rb",):
                hook(name, *args)
            return original(self, *args)

        monkeypatch.setattr(backends.Local, name, hooked)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_kills_at_random_times(tmp_path):
    subprocess.run([sys.executable, saving_forever.__file__, tmp_path, "16"], check=True)


def copies_at_each_change(monkeypatch, folder, save):
    copies = []

    def copy(*_):
        copies.append(shutil.copytree(folder, f"{folder}{len(copies)}", symlinks=True))

    with monkeypatch.context() as patch:
        before_each_change(patch, copy)
        save()
    return copies


def no_links(*_):
    raise OSError(errno.EPERM, "this disk has no links")


def test_tensorflow_finds_a_whole_model_at_every_step(oracle, tmp_path, monkeypatch):
    def save(step):
        model = saving_forever.model_at(step)
        (words := tmp_path / str(step) / "words").mkdir(parents=True)
        for name in ("shared", f"only_{step}"):
            (words / name).write_text(str(step))
        model.words = tb.saved_model.Asset(str(words))
        tb.saved_model.save(model, folder)

    folder, found = str(tmp_path / "live"), set()
    save(1)
    (notes := tmp_path / "live" / "notes.txt").write_text("kept")
    for each in copies_at_each_change(monkeypatch, folder, lambda: save(3)):
        if os.path.isdir(f"{each}/.switch"):
            model = oracle.saved_model.load(each)
            word = oracle.io.read_file(model.words.asset_path + "/shared").numpy()
            assert saving_forever.step_of(model.values) == model.version() == int(word)
            found.add(int(word))
        assert os.path.exists(f"{each}/saved_model.pb")
    assert found == {1, 3} and notes.read_text() == "kept"
    assert sorted(os.listdir(f"{folder}/assets/words")) == ["only_3", "shared"]
    assert not any(x.is_symlink() or x.name[0] == "." for x in (tmp_path / "live").rglob("*"))


@pytest.mark.parametrize(
    ("kind", "step", "links"),
    [*((kind, 2, True) for kind in KINDS), ("model", 3, True), ("model", 3, False)],
)
def test_a_kill_at_every_step(kind, step, links, tmp_path, monkeypatch):
    (save, read), folder, found = KINDS[kind], str(tmp_path / "live"), []
    if not links:
        monkeypatch.setattr(backends.os, "link", no_links)
    save(folder, 1)
    for each in copies_at_each_change(monkeypatch, folder, lambda: save(folder, step)):
        shutil.rmtree(folder)
        os.rename(each, folder)
        found.append(read(folder))
        save(folder, 4)
        assert read(folder) == 4
    assert found == sorted(found) and found[0] == 1 and set(found) <= {1, step}


@pytest.mark.parametrize("kind", KINDS)
def test_a_full_disk_at_every_step(kind, tmp_path, monkeypatch):
    save, read = KINDS[kind]
    for room in itertools.count():
        save(folder := str(tmp_path / str(room)), 1)
        used = itertools.count()

        def fill(name, *_, room=room, used=used):
            if name in ("open", "sync", "mkdir") and next(used) >= room:
                raise backends.failure(errno.ENOSPC)

        with monkeypatch.context() as patch:
            before_each_change(patch, fill)
            try:
                save(folder, 3)
                break
            except tb.errors.ResourceExhaustedError:
                assert read(folder) in (1, 3)
    assert room > 3 and read(folder) == 3


def test_each_file_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    synced = set()

    def check(name, first, *_):
        if name == "sync":
            synced.add(os.fstat(first.fileno()).st_ino)
        assert name != "rename" or os.path.islink(first) or os.stat(first).st_ino in synced

    before_each_change(monkeypatch, check)
    for (kind, (save, _)), step in itertools.product(KINDS.items(), (1, 3)):
        save(str(tmp_path / kind), step)
    assert synced
