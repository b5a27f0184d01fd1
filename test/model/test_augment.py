import pytest
import tiny
import torch

from speechfuse.config.schema import AugmentConfig
from speechfuse.model.augment import masked, stretched
from speechfuse.model.bridge import Fuser

NOTHING = AugmentConfig(stretch=0, time_mask=0, feature_mask=0)


def test_streams_stay_in_step_when_stretched():
    torch.manual_seed(0)
    clocks = [torch.arange(300.0)[:, None] / 3, torch.arange(100.0)[:, None]]
    results = [stretched(clocks, 0.2) for _ in range(20)]
    assert all((fast[::3][: len(slow)] - slow[: len(fast[::3])]).abs().max() < 1 for fast, slow in results)
    assert 83 <= min(len(slow) for _, slow in results) < 95 and 105 < max(len(slow) for _, slow in results) <= 125


@pytest.mark.parametrize("setting", ["time_mask", "feature_mask", "stream_dropout"])
def test_each_mask_hides_about_its_share_and_never_everything(setting):
    torch.manual_seed(0)
    streams = masked([torch.ones(400, 40, 30)] * 2, [3, 2], NOTHING.model_copy(update={setting: 0.2}), 60)
    hidden = torch.cat(streams, dim=2) == 0
    assert 0.14 < hidden.float().mean() < 0.22 and not hidden.flatten(1).all(dim=1).any()


def test_only_training_is_augmented():
    fuser, batch = Fuser(tiny.config_for("unused"), tiny.SHAPES, AugmentConfig()), [tiny.random_examples(1)[0].speech]
    torch.manual_seed(0)
    augmented = fuser.fuse(batch)[0]
    plain, fuser.augment = fuser.eval().fuse(batch)[0], NOTHING
    assert torch.equal(fuser.train().fuse(batch)[0], plain) and not torch.equal(augmented, plain)
