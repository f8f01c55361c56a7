"""The training loop: stages, a budget, validation and checkpoints."""

from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import joblib
import numpy as np
import torch
from torch.utils.data import DataLoader

from skvarpro._checks import check_option
from skvarpro._progress import progress
from skvarpro._typing import Array
from skvarpro.unrolled.batches import Batch, Batches
from skvarpro.unrolled.loss import loss
from skvarpro.unrolled.network import Network
from skvarpro.unrolled.optimizer import Optimizer
from skvarpro.unrolled.weights import Weights, as_arrays, load

SCHEDULES = ("end_to_end", "layerwise")
_N_VALIDATIONS = 10
_CHECKPOINT_SECONDS = 60
_RAMP_STEPS = 50
_NORM_STEPS = 200
_NOISE_WEIGHT = 0.02


class Plan(NamedTuple):
    """How to train. The rate falls to zero as the first of the two budgets runs out."""

    max_steps: float
    max_seconds: float
    learning_rate: float
    schedule: str = "end_to_end"
    checkpoint: Path | None = None
    n_workers: int = 0
    verbose: Any = False


def default_rate(start: Any) -> float:
    """Return the learning rate for training afresh if `start` is None, and else for fine-tuning."""
    return 0.01 if start is None else 0.001


class _Stage(NamedTuple):
    """Trains layer `first` alone if `is_single`, or else all that follows too."""

    first: int
    is_single: bool
    start: float
    end: float


def _stages(schedule: str, n_layers: int) -> list[_Stage]:
    """The published schedule trains three quarters of the layers one by one, then the rest."""
    n_single = 3 * n_layers // 4 if schedule == "layerwise" else 0
    ends = np.linspace(0, 0.3, n_single + 1).tolist()
    singles = [_Stage(k, True, ends[k], ends[k + 1]) for k in range(n_single)]
    return [*singles, _Stage(n_single, False, ends[-1], 1.0)]


@dataclass
class _Position:
    """How far a run has come."""

    stage: int = -1
    steps: int = 0
    stage_steps: int = 0
    seconds: float = 0.0
    best_loss: float = np.inf
    validations: list[tuple[int, float]] = field(default_factory=list)


class Training:
    """A run, which resumes from `plan.checkpoint` if that exists.

    It keeps the weights with the best loss on the `validation` batches, or else the last ones.
    """

    def __init__(
        self,
        network: Network,
        kernel: Array | None,
        batches: Batches,
        validation: list[Batch],
        plan: Plan,
    ) -> None:
        self.network, self.kernel, self.batches, self.plan = network, kernel, batches, plan
        self.device = next(network.parameters()).device
        self.validation = validation
        self.stages = _stages(
            check_option(plan.schedule, "schedule", SCHEDULES), len(network.layers)
        )
        self.position, self.best = _Position(), Weights.of(network, kernel)
        if plan.schedule == "layerwise" and self.best.architecture != "paper":
            raise ValueError("schedule='layerwise' needs architecture='paper', got 'fast'.")
        if plan.checkpoint:
            settings = (plan.schedule, plan.learning_rate)
            self.run_id = joblib.hash((batches.identity(), self.best.arrays, settings))
            if plan.checkpoint.exists():
                self._resume(plan.checkpoint)

    def run(self) -> Weights:
        """Train until the budget is spent, and return the best weights."""
        position, plan = self.position, self.plan
        loader = DataLoader(
            self.batches,
            batch_size=None,
            sampler=count(position.steps),
            num_workers=plan.n_workers,
            pin_memory=self.device.type == "cuda",
            generator=torch.Generator(),
        )
        batches, shown, saved = iter(loader), 0, -np.inf
        started = monotonic() - position.seconds
        with progress(100, "%", plan.verbose) as advance:
            while (done := self._done()) < 1:
                while position.stage < 0 or done >= self.stages[position.stage].end:
                    self._next_stage()
                if done * _N_VALIDATIONS >= len(position.validations):
                    self._validate()
                stage = self.stages[position.stage]
                position.steps += 1
                position.stage_steps += 1
                ramp = min(1, position.stage_steps / min(_RAMP_STEPS, plan.max_steps / 10))
                decay = min(1, (stage.end - done) / (stage.end - stage.start))
                self._step(next(batches), plan.learning_rate * ramp * decay)
                position.seconds = monotonic() - started
                if monotonic() - saved > _CHECKPOINT_SECONDS:
                    self._save()
                    saved = monotonic()
                advance(min(int(100 * self._done()), 100) - shown)
                shown = min(int(100 * self._done()), 100)
        while position.stage < len(self.stages) - 1:
            self._next_stage()
        self._validate()
        self._save()
        return self.best

    def _loss(self, batch: Batch) -> torch.Tensor:
        stage = self.stages[self.position.stage]
        batch = Batch(batch.observation.to(self.device), batch.sharp.to(self.device), batch.is_open)
        depth = stage.first + 1 if stage.is_single else None
        return loss(self.network, batch, depth, self.batches.is_simulated)

    @torch.enable_grad()
    def _step(self, batch: Batch, rate: float) -> None:
        restoration, noise = self._loss(batch)
        total = restoration + _NOISE_WEIGHT * noise
        self.optimizer.step(torch.autograd.grad(total, self.optimizer.parameters), rate)

    def _done(self) -> float:
        position, plan = self.position, self.plan
        return max(position.steps / plan.max_steps, position.seconds / plan.max_seconds)

    def _next_stage(self) -> None:
        self.position.stage += 1
        self.position.stage_steps = 0
        first, layers = self.stages[self.position.stage].first, self.network.layers
        for layer in layers[first:] if first else []:
            layer.load_state_dict(layers[first - 1].state_dict())
        self._prepare_stage()

    def _prepare_stage(self) -> None:
        network, stage = self.network, self.stages[self.position.stage]
        is_simulated = self.batches.is_simulated
        network.requires_grad_(not stage.is_single)
        for index, layer in enumerate(network.layers):
            layer.requires_grad_(
                index == stage.first or (index > stage.first and not stage.is_single)
            )
        # The noise estimate learns from the true noise alone.
        parameters = [
            parameter
            for name, parameter in network.named_parameters()
            if parameter.requires_grad and (is_simulated or not name.startswith("noise_estimator"))
        ]
        self.optimizer = Optimizer(parameters)
        self._enter_training_mode()

    def _enter_training_mode(self) -> None:
        """Freeze batch norms that have settled: a few crops give them very noisy statistics."""
        for module in self.network.train().modules():
            if getattr(module, "num_batches_tracked", 0) >= _NORM_STEPS:
                module.eval()

    def _validate(self) -> None:
        position = self.position
        self.network.eval()
        with torch.no_grad():
            losses = [float(self._loss(batch)[0]) for batch in self.validation]
        self._enter_training_mode()
        value = float(np.mean(losses)) if losses else np.nan
        position.validations.append((position.steps, value))
        is_whole = not self.stages[position.stage].is_single
        if not losses or (is_whole and value < position.best_loss):
            position.best_loss, self.best = value, Weights.of(self.network, self.kernel)

    def _state(self) -> dict[str, torch.Tensor]:
        return self.network.state_dict() | self.optimizer.state

    def _save(self) -> None:
        if path := self.plan.checkpoint:
            position = asdict(self.position)
            self.best.save(path, as_arrays(self._state()), run=self.run_id, position=position)

    def _resume(self, path: Path) -> None:
        self.best, state, notes = load(path)
        if notes.get("run") != self.run_id:
            raise ValueError(
                f"{path} is not a checkpoint of this run: its data, weights or settings differ. "
                "Delete it to start anew."
            )
        self.position = _Position(**notes["position"])
        self._prepare_stage()
        with torch.no_grad():
            for name, tensor in self._state().items():
                tensor.copy_(torch.tensor(state[name]))
