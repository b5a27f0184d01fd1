import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import tiny

BENCHMARK = Path(__file__).resolve().parents[1] / "tools/benchmark.py"


@pytest.fixture
def benchmark(monkeypatch, capsys):
    def benchmark(*arguments):
        monkeypatch.syspath_prepend(BENCHMARK.parent)
        monkeypatch.setattr(sys, "argv", [str(BENCHMARK), *arguments, "--json"])
        runpy.run_path(BENCHMARK)["main"]()
        return json.loads(capsys.readouterr().out)

    return benchmark


@pytest.mark.parametrize("name", ["train", "recipe"])
def test_both_sides_train_the_same_parameters_on_the_given_speech(benchmark, models, tmp_path, name):
    tiny.write_set(tmp_path / "set", range(9))
    figures = benchmark(
        name, f"--encoder={models}/whisper", f"--llm={models}/llm", f"--data={tmp_path}/set", "--utterances=6"
    )
    assert figures["speechfuse_parameters"] == figures["baseline_parameters"] > 0
    assert figures["utterances"] == 6 and "ratio" in figures


@pytest.mark.parametrize("name", ["latency", "decode", "beam"])
def test_both_sides_write_the_same_tokens(benchmark, name):
    assert benchmark(name, "--shape=tiny", "--utterances=3")["same_tokens"] == 3


def test_the_padded_window_gives_the_plain_loops_frames(benchmark):
    assert benchmark("extract", "--shape=tiny", "--utterances=3")["difference"] < 0.01


@pytest.mark.parametrize(("name", "figure"), [("limit", "gflop"), ("growth", "seconds")])
def test_the_other_benchmarks_run_without_a_download(benchmark, name, figure):
    assert benchmark(name, "--shape=tiny", "--utterances=4").keys() >= {"ratio", figure}


def test_the_peer_runs_as_a_command():
    """In a process of its own, since the tests remove the import redirects that SpeechBrain's LLaMA needs."""
    command = [sys.executable, BENCHMARK, "peer", "--shape=tiny", "--utterances=4", "--json"]
    assert json.loads(subprocess.check_output(command)).keys() >= {"ratio", "baseline_tried"}


def test_made_up_speech_has_the_mean_length_of_dev_clean(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARK.parent)
    from benchmarks.speech import made_up

    from speechfuse.data.probe import probe

    assert sum(clip.seconds for clip in probe(made_up(64, 0, tmp_path))) / 64 == pytest.approx(7.18, abs=0.15)
