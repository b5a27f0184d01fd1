import subprocess
import sys

import pytest

from speechfuse.scoring.corpus import MAX_CHARACTERS


@pytest.mark.parametrize(
    "saved", ["\ufeffa x y\r\nb z\r\n", "b\tz\n\n  a   x\u00a0y  ", "a x y\rb z\r"], ids=["windows", "untidy", "mac"]
)
def test_files_as_people_save_them(score, tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved.encode())
    hyp = {"a": "x", "b": "z"}
    assert score(tmp_path / "saved", hyp) == score({"a": "x y", "b": "z"}, hyp)


def test_mistakes_name_the_file_and_line(refusal, text_file, tmp_path):
    assert "hyp:2: " in refusal({"a": "x"}, {"a": "x", "b": "y"})
    (tmp_path / "twice").write_text("a x\na y\n")
    assert "twice:2: " in refusal({"a": "x"}, tmp_path / "twice")
    assert "ref is empty" in refusal([], [])
    assert "nowhere" in refusal(["x"], tmp_path / "nowhere")
    assert "ref:2: " in refusal(["x", "y"], ["x", "y"], "--utt2lang", text_file("utt2lang", ["en"]))
    assert "u-0 has over" in refusal(["x"], ["x" * (MAX_CHARACTERS + 1)])
    assert "sclite cannot" in refusal(["x"], ["x"], "--metric", "bleu", "--trn_dir", tmp_path)


def test_missing_hypotheses_are_reported(command):
    status, out, err = command(["a", "b"], ["a"])
    assert status == 0 and "no hypothesis for 1 of 2" in out and "no line for u-1" in err


def test_an_interval_from_few_utterances_is_marked(command):
    assert ["too narrow" in command(["a"] * size, ["a"] * size)[1] for size in (9, 10)] == [True, False]
    assert ["are rough" in command(["a"] * size, ["a"] * size)[1] for size in (99, 100)] == [True, False]


def test_options_reach_the_normalizer(score):
    ref, hyp = ["Press 1 well-known"], ["press one well known"]
    assert score(ref, hyp, "--normalizer", "none")["sub"] == 3
    assert score(ref, hyp, "--lang", "en", "--spell-numbers")["value"] == 0
    row = score(ref, hyp, "--lang", "en", "--spell_numbers", "true", "--keep", "-")
    assert (row["sub"], row["ins"], row["normalizer"], row["keep"]) == (1, 1, "basic", "-")


def test_the_verdict_names_the_first_system(command, text_file):
    ref, wrong = ["a"] * 20, ["b"] * 20
    assert "hyp is better" in command(ref, ref, "--against", text_file("other", wrong))[1]
    assert "hyp is worse" in command(ref, wrong, "--against", text_file("other", ref), "--metric", "accuracy")[1]


def test_systems_may_have_the_same_file_name_or_be_the_same_file(score, text_file):
    first, second = text_file("one/text", ["a"]), text_file("two/text", ["b"])
    assert score(["a"], first, "--against", second)["against"]["value"] == 100
    assert score(["a"], first, "--against", first)["against"]["p_value"] == 1


def test_scoring_loads_no_heavy_library(text_file):
    path = str(text_file("text", ["a"]))
    program = (
        "import sys, speechfuse.scoring.results; from speechfuse.cli import main;"
        f"main(['score', {path!r}, {path!r}, '--normalizer', 'whisper_english']);"
        "print(sorted({'torch', 'transformers', 'scipy', 'sacrebleu'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1] == "[]"
