"""The training loop: steps, validation, early stopping and exact resumption."""

import logging
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm import tqdm

from speechfuse.config import RunConfig, TrainConfig
from speechfuse.data.batching import plan_epoch, split_by_length
from speechfuse.errors import UserError
from speechfuse.extras import import_extra
from speechfuse.keys import key_of
from speechfuse.model.weights import Trainable, require_same_weights
from speechfuse.training.checkpoint import Progress, load_checkpoint, save_checkpoint

log = logging.getLogger(__name__)
_SHORTEST = 0.85  # an example that is shorter than this share of its micro-batch's longest starts another


class Examples(Protocol):
    lengths: list[int]  # of each example's whole sequence
    answers: list[Sequence[int]]

    def load(self, indices: Sequence[int]) -> Sequence[Any]: ...


@dataclass(frozen=True)
class Phase:
    name: str
    epochs: int
    lr: float


def _count_targets(examples: Examples, indices: Sequence[int]) -> int:
    return max(sum(len(examples.answers[index]) for index in indices), 1)  # under CTC, an answer may be empty


def learning_rate(step: int, steps: int, peak: float, warmup: float, rising: int | None = None) -> float:
    """A linear rise over `rising` steps, or the `warmup` share of them, then a linear fall. No step gets zero."""
    rising = math.ceil(warmup * steps) if rising is None else rising
    return peak * min((step + 1) / max(rising, 1), (steps - step) / max(steps - rising, 1))


class Trainer:
    """Trains whatever is trainable in the model, and leaves it with the weights of its best epoch."""

    def __init__(self, model: Trainable, phase: Phase, settings: TrainConfig, run: RunConfig) -> None:
        self.phase, self.settings, self.run = phase, settings, run
        self.weights = model.trainable()
        precision = "bf16" if model.device.dtype == torch.bfloat16 else "no"
        self.accelerator = Accelerator(cpu=model.device.name == "cpu", mixed_precision=precision)
        adamw = partial(torch.optim.AdamW, fused=True)
        if settings.optimizer == "adamw_8bit":
            adamw = import_extra("bitsandbytes.optim", "4bit", "train.optimizer: adamw_8bit").AdamW8bit
        optimizer = adamw(self.weights.values(), phase.lr, weight_decay=settings.weight_decay)
        self.model, self.optimizer = self.accelerator.prepare(model, optimizer)

    def _losses(self, examples: Examples, indices: Sequence[int]) -> Iterator[Tensor]:
        """The summed loss of each micro-batch."""
        for batch in split_by_length([examples.lengths[i] for i in indices], self.run.micro_batch_tokens, _SHORTEST):
            yield self.model(examples.load([indices[row] for row in batch]))

    def step(self, examples: Examples, indices: Sequence[int], lr: float) -> tuple[float, int]:
        """One update from the mean loss of the step's target tokens. Returns their summed loss and their number."""
        self.model.train()
        tokens = _count_targets(examples, indices)
        losses = []
        for loss in self._losses(examples, indices):
            self.accelerator.backward(loss / tokens)
            losses.append(loss.detach())
        if not self.accelerator.clip_grad_norm_(self.weights.values(), self.settings.clip_norm).isfinite():
            raise UserError("training diverged: the gradient is not finite. Lower the learning rate.")
        for group in self.optimizer.param_groups:
            group["lr"] = lr
        self.optimizer.step()
        self.optimizer.zero_grad()
        return float(sum(losses)), tokens

    @torch.no_grad()
    def validate(self, examples: Examples, langs: Sequence[str] = ()) -> tuple[float, dict[str, float]]:
        """The mean loss per target token, and the same for each language if the examples have several."""
        self.model.eval()
        parts = defaultdict(list)
        for index in range(len(examples.lengths)):
            parts[langs[index] if langs else ""].append(index)
        sums = {lang: sum(map(float, self._losses(examples, own))) for lang, own in sorted(parts.items())}
        by_lang = {lang: total / _count_targets(examples, parts[lang]) for lang, total in sums.items()}
        return sum(sums.values()) / _count_targets(examples, range(len(examples.lengths))), by_lang if len(
            sums
        ) > 1 else {}

    def fit(
        self,
        train: Examples,
        valid: Examples,
        checkpoint: Path,
        groups: Sequence[Hashable] = (),
        langs: Sequence[str] = (),
    ) -> list[dict[str, Any]]:
        """Train from `checkpoint` if it exists, keep it up to date, and return a row of losses per epoch.

        `groups` are what the temperature evens out among the training examples. `langs` are the validation examples'.
        """
        epochs = [plan_epoch(train.lengths, self.settings, epoch, groups) for epoch in range(self.phase.epochs)]
        steps, epoch_ends = [step for epoch in epochs for step in epoch], set(accumulate(map(len, epochs)))
        count, device = sum(weight.numel() for weight in self.weights.values()), self.model.device
        log.info(
            "%s: training %s parameters on %d utterances (%s, %s)",
            self.phase.name,
            f"{count:,}",
            len(train.lengths),
            *device,
        )
        progress = self._resume(checkpoint) if checkpoint.is_file() else Progress()
        with tqdm(desc=self.phase.name, total=len(steps), initial=progress.step, smoothing=0.02, disable=None) as bar:
            while progress.step < len(steps) and not self._out_of_patience(progress):
                torch.manual_seed(int(key_of(self.settings.seed, self.phase.name, progress.step)[:15], 16))
                lr = learning_rate(
                    progress.step, len(steps), self.phase.lr, self.settings.warmup, self.settings.warmup_steps
                )
                loss, tokens = self.step(train, steps[progress.step], lr)
                progress.step += 1
                progress.loss += loss
                progress.tokens += tokens
                bar.set_postfix(loss=f"{progress.loss / progress.tokens:.3f}", refresh=False)
                bar.update()
                if progress.step in epoch_ends:
                    bar.clear()
                    self._end_epoch(progress, *self.validate(valid, langs))
                if progress.step in epoch_ends or progress.step % self.run.checkpoint_steps == 0:
                    save_checkpoint(checkpoint, self.weights, self.optimizer, progress)
                    if bar.disable and progress.step not in epoch_ends:  # a log file gets lines instead of a bar
                        log.info("%s: step %d of %d", self.phase.name, progress.step, len(steps))
        self._set_weights(progress.best)
        return progress.history

    def _resume(self, checkpoint: Path) -> Progress:
        weights, optimizer, progress = load_checkpoint(checkpoint)
        require_same_weights(weights, self.weights, checkpoint)
        self._set_weights(weights)
        self.optimizer.load_state_dict(optimizer)
        log.info("%s: resuming after step %d", self.phase.name, progress.step)
        return progress

    @torch.no_grad()
    def _set_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, parameter in self.weights.items():
            parameter.copy_(weights[name])

    def _out_of_patience(self, progress: Progress) -> bool:
        return any(row["best"] for row in progress.history[: -self.settings.patience])

    def _end_epoch(self, progress: Progress, valid_loss: float, by_lang: Mapping[str, float]) -> None:
        if not math.isfinite(valid_loss):
            raise UserError("training diverged: the validation loss is not finite. Lower the learning rate.")
        best = all(valid_loss < row["valid_loss"] for row in progress.history)
        if best:
            progress.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}
            progress.history = [row | {"best": False} for row in progress.history]
        epoch, train_loss = len(progress.history) + 1, progress.loss / progress.tokens
        row = {"phase": self.phase.name, "epoch": epoch, "step": progress.step}
        row |= {"valid_loss_by_lang": by_lang} if by_lang else {}
        progress.history.append(row | {"train_loss": train_loss, "valid_loss": valid_loss, "best": best})
        progress.loss, progress.tokens = 0.0, 0
        log.info("%s: epoch %d, training loss %.3f, validation loss %.3f", row["phase"], epoch, train_loss, valid_loss)
        if by_lang:
            log.info("by language: %s", ", ".join(f"{lang} {loss:.3f}" for lang, loss in by_lang.items()))
