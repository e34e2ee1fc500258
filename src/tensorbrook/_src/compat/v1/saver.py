"""Saver: checkpoints in which variables go by their names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorbrook._src.compat.v1.variables import global_variables
from tensorbrook._src.core import errors, shapes
from tensorbrook._src.files import gfile
from tensorbrook._src.formats.checkpoints import folders
from tensorbrook._src.formats.checkpoints.ops import check_dtype
from tensorbrook._src.formats.checkpoints.reading import CheckpointReader
from tensorbrook._src.formats.checkpoints.writing import write_bundle

_NEVER = 10000.0  # Hours.


class Saver:
    """Saves and restores a list of variables, a dict of them by name, or all global variables."""

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = _NEVER,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: None = None,
        builder: None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        errors.reject(
            "Saver",
            reshape=reshape or None,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours != _NEVER or None,
            saver_def=saver_def,
            builder=builder,
            defer_build=defer_build or None,
            write_version=write_version != 2 or None,
            pad_step_number=pad_step_number or None,
            save_relative_paths=save_relative_paths or None,
        )
        listed = global_variables() if var_list is None else var_list
        if not (listed or allow_empty):
            raise ValueError("there are no variables to save")
        named = listed if isinstance(listed, Mapping) else {x._shared_name: x for x in listed}
        if len(named) < len(listed):
            raise ValueError("two of the variables to save have the same name")
        self._variables, self._max_to_keep = dict(named), max_to_keep
        self.last_checkpoints: list[str] = []

    def save(
        self,
        sess: Any,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str:
        """Write a checkpoint and return its prefix. No graph is written beside it."""
        path = gfile.as_path(save_path)
        if global_step is not None:
            is_number = sess is None or isinstance(global_step, (int, np.integer))
            path += f"-{int(global_step if is_number else sess.run(global_step))}"
        values = self._variables if sess is None else sess.run(self._variables)
        write_bundle(
            path,
            {name: np.asarray(x, self._variables[name].dtype.numpy) for name, x in values.items()},
        )
        if write_state:
            kept = [each for each in self.last_checkpoints if each != path] + [path]
            self.last_checkpoints = kept[-(self._max_to_keep or 0) :]
            folder = gfile.dirname(path)
            folders.update_checkpoint_state(folder, path, self.last_checkpoints, latest_filename)
            for old in kept[: -len(self.last_checkpoints)]:
                folders.remove_checkpoint(old)
        return path

    def restore(self, sess: Any, save_path: Any) -> None:
        """Give the variables their values in a checkpoint. They need not have been initialized."""
        if save_path is None or not folders.checkpoint_exists(save_path):
            raise ValueError(f"there is no checkpoint at {save_path!r}")
        reader, feeds = CheckpointReader(save_path), {}
        for name, variable in self._variables.items():
            check_dtype(reader, name, variable.dtype)
            value = reader.read(name)
            if not shapes.compatible(value.shape, variable.shape.as_dims()):
                raise errors.InvalidArgumentError.of(
                    f"{name} has shape {value.shape} in {save_path}, not {variable.shape}"
                )
            if variable.initializer is None:
                variable.assign(value)
            else:
                feeds[variable.initializer] = value
        if feeds:
            sess.run(list(feeds), {assign.inputs[1]: value for assign, value in feeds.items()})
