import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# The models are tiny. More threads gain nothing, and slow the tests tenfold when anything else wants a core.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def without_speechbrains_aliases():
    """They import optional libraries when touched, and hypothesis touches every module in sys.modules."""
    for name in [name for name in sys.modules if name.startswith("speechbrain.")]:
        if type(sys.modules[name]).__name__ == "DeprecatedModuleRedirect":
            del sys.modules[name]


@pytest.fixture(scope="session")
def samples():
    """The folder of real samples beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real samples in ../shared/data are not here")
    return folder


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder of tiny random models: `llm`, `whisper` and `wav2vec2`."""
    import tiny

    folder = tmp_path_factory.mktemp("models")
    tiny.save_llm(folder / "llm")
    tiny.save_whisper(folder / "whisper")
    tiny.save_wav2vec2(folder / "wav2vec2")
    return folder
