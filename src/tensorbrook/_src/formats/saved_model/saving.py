"""tf.saved_model.save."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import errors, mode
from tensorbrook._src.files import gfile
from tensorbrook._src.formats.checkpoints import paths, writing
from tensorbrook._src.formats.saved_model import folder
from tensorbrook._src.formats.saved_model.meta_graph import MetaGraph
from tensorbrook._src.state.trackable import AutoTrackable, Trackable
from tensorbrook._src.tracing.concrete_function import ConcreteFunction
from tensorbrook._src.tracing.function import Function

_STALE_FILES = ("fingerprint.pb", folder.SAVED_MODEL_FILENAME_PBTXT)


class SaveOptions:
    """How to save a model.

    Args:
        function_aliases: Names by which converters can find the traces of some functions.
        experimental_custom_gradients: Whether to trace and save custom gradients.
        experimental_skip_saver: Leave out the ops that sessions and servers restore variables by.
        extra_tags: Tags for the graph besides "serve".
    """

    def __init__(
        self,
        namespace_whitelist: Sequence[str] | None = None,
        save_debug_info: bool = False,
        function_aliases: Mapping[str, Any] | None = None,
        experimental_debug_stripper: bool = False,
        experimental_io_device: str | None = None,
        experimental_variable_policy: Any = None,
        experimental_custom_gradients: bool = True,
        experimental_image_format: bool = False,
        experimental_skip_saver: bool = False,
        experimental_sharding_callback: Any = None,
        extra_tags: Sequence[str] | None = None,
    ) -> None:
        errors.reject(
            "SaveOptions",
            save_debug_info=save_debug_info or None,
            experimental_debug_stripper=experimental_debug_stripper or None,
            experimental_variable_policy=experimental_variable_policy,
            experimental_image_format=experimental_image_format or None,
            experimental_sharding_callback=experimental_sharding_callback,
        )
        if not isinstance(namespace_whitelist, list | None):
            raise TypeError(f"namespace_whitelist must be a list, not {namespace_whitelist!r}")
        self.namespace_whitelist = namespace_whitelist
        self.function_aliases = function_aliases or {}
        self.experimental_io_device = experimental_io_device
        self.experimental_custom_gradients = experimental_custom_gradients
        self.experimental_skip_saver, self.extra_tags = experimental_skip_saver, extra_tags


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
        _write(MetaGraph(obj, signatures, options or SaveOptions()), gfile.as_path(export_dir))


def _copy(source: str, target: str) -> None:
    if not gfile.isdir(source):
        return gfile.copy(source, target)
    gfile.makedirs(target)
    for name in gfile.listdir(source):
        _copy(gfile.join(source, name), gfile.join(target, name))


def _write(model: MetaGraph, export_dir: str) -> None:
    """Nothing is replaced until all has been written, and the main file takes its place last."""
    main = protos.SavedModel(saved_model_schema_version=1, meta_graphs=[model.proto])
    draft = gfile.join(export_dir, f".tmp-{os.urandom(8).hex()}")
    assets, new_assets = (gfile.join(x, folder.ASSETS_DIRECTORY) for x in (export_dir, draft))
    new_main, new_variables = (gfile.join(draft, name) for name in ("main", "variables"))
    gfile.makedirs(new_assets)
    try:
        gfile.write_atomically(new_main, main.SerializeToString(deterministic=True))
        model.objects.checkpoint.write(new_variables)
        for name, source in model.files.items():
            _copy(source, gfile.join(new_assets, name))
        gfile.makedirs(assets)
        for name in model.files:
            if gfile.isdir(target := gfile.join(assets, name)):
                gfile.rmtree(target)
            gfile.rename(gfile.join(new_assets, name), target, overwrite=True)
        variables = gfile.join(export_dir, folder.VARIABLES_DIRECTORY, folder.VARIABLES_FILENAME)
        writing.merge_bundles([new_variables], variables)
        gfile.rename(new_main, gfile.join(export_dir, folder.SAVED_MODEL_FILENAME_PB), True)
        paths.discard(*(gfile.join(export_dir, name) for name in _STALE_FILES))
    finally:
        gfile.rmtree(draft)
