import errno
import os
import signal
from itertools import count

import pytest
import tiny
import torch
from tensorboardX.record_writer import RecordWriter

from speechfuse.errors import UserError
from speechfuse.jobs import signals
from speechfuse.training.checkpoint import load_checkpoint
from speechfuse.training.schedule import learning_rate
from speechfuse.training.trainer import Phase, Trainer

TRAIN, VALID = tiny.ListedExamples(tiny.random_examples(14)), tiny.ListedExamples(tiny.random_examples(4, seed=1))


def make_trainer(models, epochs=2, **changes):
    config = tiny.config_for(models / "llm", **{"train": {"batch_size": 4}} | changes)
    return Trainer(tiny.speech_llm(config), Phase("lora", epochs, 1e-2), config.train, config.run)


@pytest.mark.parametrize("micro_batch_tokens", [1, 60, 10_000])
def test_a_steps_gradient_is_that_of_its_mean_token_loss_however_it_is_split(models, micro_batch_tokens):
    trainer = make_trainer(models, run={"micro_batch_tokens": micro_batch_tokens}, train={"clip_norm": 1e9})
    weights, applied = list(trainer.weights.values()), []
    expected = torch.autograd.grad(trainer.model(TRAIN.examples) / sum(TRAIN.targets), weights)
    trainer.optimizer.step = lambda: applied.extend(weight.grad.clone() for weight in weights)
    trainer.step(TRAIN, range(14), 1e-3)
    torch.testing.assert_close(applied, list(expected), atol=1e-5, rtol=1e-4)


def test_the_rate_rises_then_falls():
    assert [learning_rate(step, 6, 4.0, 1 / 3) for step in range(6)] == [2, 4, 4, 3, 2, 1]
    assert [learning_rate(step, 2, 4.0, 0) for step in range(2)] == [4, 2]


def test_training_stops_early_and_keeps_the_best_epoch(models, tmp_path):
    trainer, losses, snapshots = make_trainer(models, epochs=9), iter([3, 4, 2, 2.5, 2.1, 1]), []

    def validate(*_):
        snapshots.append({name: weight.clone() for name, weight in trainer.weights.items()})
        return next(losses), {}

    trainer.validate = validate
    history = trainer.fit(TRAIN, VALID, tmp_path / "checkpoint")
    assert [row["best"] for row in history] == [False, False, True, False, False]
    torch.testing.assert_close(trainer.weights, snapshots[2], atol=0, rtol=0)


def test_a_diverged_step_changes_no_weight(models):
    trainer, (example,) = make_trainer(models), tiny.random_examples(1)
    example.speech[0][0, 0] = float("nan")
    with pytest.raises(UserError, match="diverged"):
        trainer.step(tiny.ListedExamples([example]), [0], 1e-3)
    assert all(weight.isfinite().all() for weight in trainer.weights.values())


def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_then_is_named(models, tmp_path, caplog):
    (whole := make_trainer(models)).fit(TRAIN, VALID, path := tmp_path / "checkpoint.pt")
    os.truncate(path, 2000)
    (resumed := make_trainer(models)).fit(TRAIN, VALID, path)
    assert "the one before it" in caplog.text
    torch.testing.assert_close(resumed.weights, whole.weights, atol=0, rtol=0)
    for each in tmp_path.glob("*.pt"):
        os.truncate(each, 2000)
    with pytest.raises(UserError, match=r"checkpoint\.pt is damaged"):
        make_trainer(models).fit(TRAIN, VALID, path)


def interrupt_at(trainer, call, action):
    """Do something in the middle of a forward pass."""
    calls = count(1)
    trainer.model.register_forward_pre_hook(lambda *_: action() if next(calls) == call else None)


@pytest.mark.parametrize("call", [2, 5, 7])  # in a step, in a validation, and in the second epoch
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_a_checkpoint_and_no_step_is_taken_twice(models, tmp_path, call, number):
    settings = {"run": {"micro_batch_tokens": 10_000}, "lora": {"dropout": 0.2}}
    whole, cut, resumed = (make_trainer(models, **settings) for _ in range(3))
    history = whole.fit(TRAIN, VALID, tmp_path / "whole")
    interrupt_at(cut, call, lambda: signal.raise_signal(number))
    with pytest.raises(signals.Stopped) as stopped, signals.stoppable():
        cut.fit(TRAIN, VALID, tmp_path / "cut")
    assert stopped.value.status == 128 + number
    assert load_checkpoint(tmp_path / "cut")[2].step == {2: 2, 5: 4, 7: 6}[call]
    assert resumed.fit(TRAIN, VALID, tmp_path / "cut") == history


def test_a_loss_that_is_not_finite_keeps_the_steps_before_it(models, tmp_path):
    trainer, losses = make_trainer(models), count(1)
    trainer.model.register_forward_hook(lambda _, __, loss: loss * torch.nan if next(losses) == 3 else loss)
    with pytest.raises(UserError, match="not finite"):
        trainer.fit(TRAIN, VALID, tmp_path / "checkpoint")
    weights, _, progress = load_checkpoint(tmp_path / "checkpoint")
    assert progress.step == 2 and all(weight.isfinite().all() for weight in weights.values())


@pytest.mark.parametrize("backward", [False, True])
def test_running_out_of_memory_splits_the_batch_and_keeps_the_result(models, backward):
    whole, tight = (make_trainer(models, run={"micro_batch_tokens": 10_000}) for _ in range(2))
    sizes = []

    def refuse(*_):
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError("out of memory")

    tight.model.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    if backward:  # the bridge's gradient comes last, when LoRA has its own already
        tight.model.bridge.projector[0].weight.register_hook(refuse)
    else:
        tight.model.register_forward_pre_hook(refuse)
    assert tight.step(TRAIN, range(14), 1e-3) == pytest.approx(whole.step(TRAIN, range(14), 1e-3), rel=1e-5)
    assert max(sizes) > 2
    torch.testing.assert_close(tight.weights, whole.weights, atol=2e-5, rtol=0)


def test_tensorboard_reads_the_losses(models, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    history = make_trainer(models).fit(TRAIN, VALID, tmp_path / "checkpoint", events=tmp_path / "events")
    events = EventAccumulator(str(tmp_path / "events")).Reload()
    assert [event.step for event in events.Scalars("train/loss")] == list(range(1, 9))
    assert [each.value for each in events.Scalars("valid/loss")] == pytest.approx([r["valid_loss"] for r in history])


def test_a_disk_too_full_for_tensorboard_stops_the_training(models, tmp_path, monkeypatch):
    def write(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    interrupt_at(trainer := make_trainer(models), 2, lambda: monkeypatch.setattr(RecordWriter, "write", write))
    with pytest.raises(OSError, match="No space"):
        trainer.fit(TRAIN, VALID, tmp_path / "checkpoint", events=tmp_path / "events")
