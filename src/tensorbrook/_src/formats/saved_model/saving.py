"""tf.saved_model.save."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import mode, replication
from tensorbrook._src.files import gfile, switching
from tensorbrook._src.formats.checkpoints import paths, writing
from tensorbrook._src.formats.saved_model import folder
from tensorbrook._src.formats.saved_model.meta_graph import MetaGraph
from tensorbrook._src.formats.saved_model.options import SaveOptions
from tensorbrook._src.state.trackable import AutoTrackable, Trackable
from tensorbrook._src.tracing.concrete_function import ConcreteFunction
from tensorbrook._src.tracing.function import Function

_MAIN, _FINGERPRINT = folder.SAVED_MODEL_FILENAME_PB, "fingerprint.pb"


def save(obj: Any, export_dir: Any, signatures: Any = None, options: Any = None) -> None:
    """Write an object with its variables, tables, assets and traced functions to a folder.

    `signatures` is what servers run: a concrete function, a tf.function that has an
    input_signature, or a dict of those. By default it is the object's only such function.
    """
    if mode.current().graph is not None:
        raise AssertionError("tf.saved_model.save cannot be called while a graph is being built")
    if isinstance(obj, (Function, ConcreteFunction)):
        function, obj = obj, AutoTrackable()
        obj.__call__ = function
    if not isinstance(obj, Trackable):
        raise ValueError(
            f"only a trackable object, such as a tf.Module, can be saved: {obj!r:.100}"
        )
    with mode.using(mode.EAGER):
        with replication.for_saving():
            model = MetaGraph(obj, signatures, options or SaveOptions())
        _write(model, gfile.as_path(export_dir))


def _copy(source: str, target: str, copy_file: Callable[[str, str], None]) -> None:
    if not gfile.isdir(source):
        return copy_file(source, target)
    gfile.makedirs(target)
    for name in gfile.listdir(source):
        _copy(gfile.join(source, name), gfile.join(target, name), copy_file)
    gfile.sync_folder(target)


def _discard_tree(path: str) -> None:
    if gfile.exists(path):
        gfile.rmtree(path)


def _write(model: MetaGraph, export_dir: str) -> None:
    """Write a whole model in the folder's draft, and only then replace the folder's own."""
    main = protos.SavedModel(saved_model_schema_version=1, meta_graphs=[model.proto])
    data, draft = main.SerializeToString(deterministic=True), folder.draft_of(export_dir)
    if folder.current(export_dir) == draft:
        _publish(export_dir)
    _discard_draft(export_dir)
    assets = gfile.join(draft, folder.ASSETS_DIRECTORY)
    try:
        gfile.makedirs(assets)
        model.objects.checkpoint.write(folder.checkpoint_of(draft))
        for name, source in model.files.items():
            _copy(source, gfile.join(assets, name), paths.copy)
        gfile.sync_folder(assets)
        gfile.write_atomically(gfile.join(draft, _MAIN), data)
        gfile.sync_folder(export_dir)
        old = gfile.join(export_dir, _MAIN)
        paths.discard(gfile.join(export_dir, _FINGERPRINT))
        # No reader may pair a graph with the files of another. New values alone take one step.
        if gfile.exists(old) and (model.files or gfile.read_bytes(old) != data):
            if switching.Switch(export_dir, draft).turn():
                return _remove_leftovers(export_dir)
            paths.discard(old)
        paths.discard(gfile.join(export_dir, folder.SAVED_MODEL_FILENAME_PBTXT))
        gfile.sync_folder(export_dir)
        _publish(export_dir)
    finally:
        if folder.current(export_dir) != draft:
            _discard_draft(export_dir)


def _discard_draft(export_dir: str) -> None:
    switching.Switch(export_dir, draft := folder.draft_of(export_dir)).settle()
    _discard_tree(draft)


def _remove_leftovers(export_dir: str) -> None:
    """What the old model had beside the files that were replaced, and a reader might take."""
    draft = folder.draft_of(export_dir)
    shards = paths.existing_shards(folder.checkpoint_of(export_dir))
    names = [os.path.relpath(each, export_dir) for each in shards]
    names.append(folder.SAVED_MODEL_FILENAME_PBTXT)
    for asset in gfile.listdir(gfile.join(draft, folder.ASSETS_DIRECTORY)):
        part = gfile.join(folder.ASSETS_DIRECTORY, asset)
        names += [gfile.join(part, x) for x in switching.files_in(gfile.join(export_dir, part))]
    stale = [name for name in names if not gfile.exists(gfile.join(draft, name))]
    paths.discard(*(gfile.join(export_dir, name) for name in stale))


def _publish(export_dir: str) -> None:
    """Move a second name for each file of the draft into place, so that the draft stays whole."""
    draft = folder.draft_of(export_dir)
    _discard_tree(spare := gfile.join(draft, "spare"))
    for part in (folder.ASSETS_DIRECTORY, folder.VARIABLES_DIRECTORY):
        if gfile.exists(gfile.join(draft, part)):  # An object store has no empty folders.
            _copy(gfile.join(draft, part), gfile.join(spare, part), paths.duplicate)
    assets, new_assets = (gfile.join(x, folder.ASSETS_DIRECTORY) for x in (export_dir, spare))
    gfile.makedirs(assets)
    for name in gfile.listdir(new_assets) if gfile.exists(new_assets) else ():
        _discard_tree(gfile.join(assets, name))
        gfile.replace(gfile.join(new_assets, name), gfile.join(assets, name))
    writing.merge_bundles([folder.checkpoint_of(spare)], folder.checkpoint_of(export_dir))
    gfile.replace(gfile.join(draft, _MAIN), gfile.join(export_dir, _MAIN))
