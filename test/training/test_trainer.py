import pytest
import tiny
import torch

from speechfuse.errors import UserError
from speechfuse.training.trainer import Phase, Trainer, learning_rate

TRAIN, VALID = tiny.ListedExamples(tiny.random_examples(14)), tiny.ListedExamples(tiny.random_examples(4, seed=1))


def make_trainer(models, epochs=2, **changes):
    config = tiny.config_for(models / "llm", **{"train": {"batch_size": 4}} | changes)
    return Trainer(tiny.speech_llm(config), Phase("lora", epochs, 1e-2), config.train, config.run)


@pytest.mark.parametrize("micro_batch_tokens", [1, 60, 10_000])
def test_a_steps_gradient_is_that_of_its_mean_token_loss_however_it_is_split(models, micro_batch_tokens):
    trainer = make_trainer(models, run={"micro_batch_tokens": micro_batch_tokens}, train={"clip_norm": 1e9})
    weights, applied = list(trainer.weights.values()), []
    expected = torch.autograd.grad(trainer.model(TRAIN.examples) / sum(map(len, TRAIN.answers)), weights)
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


def test_a_damaged_checkpoint_is_named(models, tmp_path):
    make_trainer(models).fit(TRAIN, VALID, path := tmp_path / "checkpoint")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UserError, match="checkpoint is damaged"):
        make_trainer(models).fit(TRAIN, VALID, path)
