from contextlib import chdir

import pytest
import tiny

CONFIGS = {
    "plain": ["text.spell_numbers=true"],
    "combined": [
        "encoders.whisper={window: trimmed, tune: {rank: 2, epochs: 1, batch_size: 4, beam: 2}}",
        "prompt.first_pass=[]",
        "ctc={width: 8, epochs: 2, folds: 0}",
        "shorten={units: 2}",
        "decode={combine: true, ngram: 2, ctc_beam: 2, consensus: true}",
    ],
}


@pytest.fixture(scope="session")
def recipe(models, tmp_path_factory):
    """A recipe whose experiments, named as in CONFIGS, have been scored. The tiny models' speech is noise."""
    tiny.write_recipe(folder := tmp_path_factory.mktemp("recipe"), models)
    with chdir(folder):
        for tag, settings in CONFIGS.items():
            options = ["--asr_config=conf.yaml", "--lang=nl", f"--asr_tag={tag}", *(f"--set={s}" for s in settings)]
            assert tiny.run_stages(["extract", "train", "decode", "report"], *options) == 0
    return folder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda name: tmp_path / ".memos")
