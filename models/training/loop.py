"""The inner loop. Rows are chosen on the CPU, and nothing is read back until an epoch ends."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from labelsure.errors import InvalidInput
from labelsure.models.options import NetworkOptions
from labelsure.models.training import hardware
from labelsure.models.training.augmentation import augment
from labelsure.models.training.checkpoints import PhaseState
from labelsure.models.training.optimising import learning_rate
from labelsure.models.training.phase import Batch, Phase

SMALLER = "Lower `batch_size` or `image_size`."


class Loop:
    def __init__(
        self,
        phase: Phase,
        options: NetworkOptions,
        state: PhaseState,
        gather: Callable[[Tensor], Tensor],
        targets: Tensor,
    ) -> None:
        self._phase, self._options, self._gather, self._targets = phase, options, gather, targets
        self._state, self._network, self._optimiser = state, state.network, state.optimiser
        self._device = targets.device
        mixed = options.precision == "mixed"
        self._type = hardware.fast_type(self._device) if mixed else torch.float32
        self._scaler = torch.GradScaler(self._device.type, enabled=self._type == torch.float16)
        # Batch normalisation needs two rows.
        rows = len(phase.rows)
        self._batches = max(min(math.ceil(rows / options.batch_size), rows // 2), 1)

    def require_memory(self, limit: float) -> None:
        """A GPU says when it is full. A CPU's process would be killed, so that is foreseen."""
        if self._device.type == "cpu" and self._options.reads_pixels:
            rows = self._with_companions(self._phase.rows.tensor_split(self._batches)[0])
            with self._autocast():
                each = hardware.bytes_per_item(self._network, self._gather(rows[:1]))
            if each * len(rows) > limit:
                raise InvalidInput(
                    f"A step on {len(rows):,} images needs {each * len(rows) / 2**30:.1f} GB of "
                    f"memory, over the limit of {limit / 2**30:.1f} GB "
                    f"(LABELSURE_MAX_TRAINING_BYTES). {SMALLER}"
                )

    def run_epoch(self, epochs: int, report: Callable[[float], None]) -> None:
        """Finish the next epoch, and add it to the curve. `report` takes the phase's share done."""
        phase, state = self._phase, self._state
        epoch, steps = len(state.curve), epochs * self._batches
        batches = phase.rows[torch.randperm(len(phase.rows))].tensor_split(self._batches)
        if state.steps:
            torch.set_rng_state(state.random)
        elif phase.before_epoch:
            phase.before_epoch(self._network, epoch / epochs)
        self._network.train()
        state.totals = state.totals.to(self._device)
        for rows in batches[state.steps :]:
            step = epoch * self._batches + state.steps
            report(step / steps)
            self._optimiser.param_groups[0]["lr"] = learning_rate(self._options, step, steps)
            state.totals += self.step(self._with_companions(rows))
            state.steps += 1
        means = state.totals.cpu() / self._batches
        if not means.isfinite().all():
            raise InvalidInput(f"Training diverged while {phase.stage}. Lower `learning_rate`.")
        state.curve = torch.cat([state.curve, means[None]])
        state.totals, state.steps = torch.zeros(2), 0

    def step(self, rows: Tensor) -> Tensor:
        inputs, rows = self._gather(rows), hardware.send(rows, self._device)
        if self._options.augmentation != "none":
            inputs = augment(inputs, flip=self._options.augmentation == "shift-flip")
        with self._autocast():
            embedded = self._network.encoder(inputs).float()
        batch = Batch(rows, self._targets[rows], embedded, self._network.head(embedded))
        loss = self._phase.loss(batch)
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()
        accuracy = (batch.logits.argmax(1) == batch.targets).float().mean()
        return torch.stack([loss.detach(), accuracy])

    def _with_companions(self, rows: Tensor) -> Tensor:
        return torch.cat([self._phase.companions(), rows]) if self._phase.companions else rows

    def _autocast(self) -> torch.autocast:
        narrow = self._type != torch.float32
        return torch.autocast(self._device.type, self._type if narrow else None, enabled=narrow)
