"""tf.train.CheckpointManager: numbers checkpoints, and deletes the old ones."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from tensorbrook._src.files import gfile
from tensorbrook._src.formats.checkpoints import folders
from tensorbrook._src.formats.checkpoints.checkpoint import Checkpoint, CheckpointOptions
from tensorbrook._src.formats.checkpoints.paths import as_path


class CheckpointManager:
    """Keeps the last few checkpoints in a folder, taking over from any manager before it.

    Args:
        max_to_keep: How many to keep, or None for all.
        keep_checkpoint_every_n_hours: Spare an old one from deletion this often.
        checkpoint_interval: Skip a save until `step_counter` has gone up by this much.
        init_fn: What `restore_or_initialize` calls when there is no checkpoint.
        last_checkpoint_step: The step from which the first interval counts.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
        last_checkpoint_step: int | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"max_to_keep must be positive or None, not {max_to_keep}")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("a checkpoint_interval needs a step_counter")
        self.checkpoint, self.directory = checkpoint, directory
        self.checkpoint_interval, self._step_counter = checkpoint_interval, step_counter
        self._max_to_keep, self._hours = max_to_keep, keep_checkpoint_every_n_hours
        self._prefix = gfile.join(as_path(directory), checkpoint_name)
        self._init_fn, self._last_step = init_fn, last_checkpoint_step
        self.latest_checkpoint: str | None = None
        self._times: dict[str, float] = {}  # Of those that may be deleted, the oldest first.
        now = time.time()
        self._last_spared = now - 1
        if (state := folders.get_checkpoint_state(directory)) is not None:
            self.latest_checkpoint = state.model_checkpoint_path
            self._last_spared = min(state.last_preserved_timestamp, now)
            saved = zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps)
            self._times = {path: min(at, now) for path, at in saved if at > self._last_spared}

    @property
    def checkpoints(self) -> list[str]:
        """The prefixes of those that are kept for now, the oldest first."""
        return list(self._times)

    def save(
        self,
        checkpoint_number: Any = None,
        check_interval: bool = True,
        options: CheckpointOptions | None = None,
    ) -> str | None:
        """Write a checkpoint and return its prefix, or None if it is too soon for one."""
        step = None if self.checkpoint_interval is None else int(self._step_counter)
        if step is not None and self._last_step is not None:
            due = self._last_step + (self.checkpoint_interval or 0)
            if step == self._last_step or (check_interval and step < due):
                return None
        count = self.checkpoint.save_counter.assign_add(1)
        number = int(count if checkpoint_number is None else checkpoint_number)
        prefix = self.checkpoint.write(f"{self._prefix}-{number}", options)
        self._times.pop(prefix, None)
        self._times[prefix], self.latest_checkpoint, self._last_step = time.time(), prefix, step
        # Old ones are deleted only once the folder names the new one, and stay listed until then.
        self._record()
        if self._max_to_keep is not None and len(self._times) > self._max_to_keep:
            for old in self.checkpoints[: -self._max_to_keep]:
                self._retire(old)
            self._record()
        return prefix

    def _retire(self, prefix: str) -> None:
        saved_at = self._times.pop(prefix)
        if self._hours and saved_at - self._last_spared >= self._hours * 3600:
            self._last_spared = saved_at
        else:
            folders.remove_checkpoint(prefix)

    def _record(self) -> None:
        folders.update_checkpoint_state(
            self.directory,
            self.latest_checkpoint,
            self.checkpoints,
            all_model_checkpoint_timestamps=list(self._times.values()),
            last_preserved_timestamp=self._last_spared,
            save_relative_paths=True,
        )

    def restore_or_initialize(self) -> str | None:
        """Restore the latest checkpoint and return its prefix, or else call `init_fn`."""
        if self.latest_checkpoint is not None:
            self.checkpoint.restore(self.latest_checkpoint)
            if self.checkpoint_interval is not None:
                self._last_step = int(self._step_counter)
        elif self._init_fn is not None:
            self._init_fn()
        return self.latest_checkpoint

    def sync(self) -> None:
        """There is never a save to wait for."""
