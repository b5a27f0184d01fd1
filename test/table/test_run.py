"""Running a table of one's own, on tiny models."""

import json
import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pytest
import tiny
import torch
from safetensors.torch import load_file

from speechfuse.cli import main
from speechfuse.data.datadir import read_entries
from speechfuse.features.encoder import Encoder
from speechfuse.training.trainer import Trainer

MANUAL = (Path(__file__).resolve().parents[2] / "docs/tables.md").read_text()
TABLE = """title: "Mine: 100% <b>"
source: a paper
baseline: whisper
columns:
  theirs: {set: test}
settings: {prompt: {first_pass: []}, train: {projector_epochs: 0, epochs: 1}}
rows:
  own: {of: gate, system: "own:whisper"}
  gate_and_text:
    start: gate
    settings: {prompt: {first_pass: [wav2vec2]}, train: {lr: 1e-9}}
  gate: {published: [2.5]}
  whisper:
    settings: {streams: [whisper]}
"""


def run(*options, table="mine"):
    return main(["table", table, "--asr_config=conf.yaml", "--lang=en", "--asr_tag=t", *options])


def rows(table="mine"):
    found = json.loads(Path(f"exp/tables/{table}_t/table.json").read_text())
    return {(row["system"], row["seed"]): row for row in found if row["metric"] == "wer"}


@pytest.fixture(scope="module")
def finished(models, tmp_path_factory):
    tiny.write_recipe(folder := tmp_path_factory.mktemp("table"), models)
    (folder / "conf/tables").mkdir(parents=True)
    (folder / "conf/tables/mine.yaml").write_text(TABLE)
    with chdir(folder):
        assert run() == 0
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))


@pytest.fixture
def trained(monkeypatch):
    """The number of trainings from now on. Nothing may be encoded."""
    fit, calls = Trainer.fit, []
    monkeypatch.setattr(Encoder, "encode", lambda *_: pytest.fail("the cache was not used"))
    monkeypatch.setattr(Trainer, "fit", lambda *given: calls.append(1) or fit(*given))
    return calls.__len__


def test_each_row_has_its_experiments_score_and_is_tested_against_the_baseline():
    table = rows()
    assert [name for name, _ in table] == ["own", "gate_and_text", "gate", "whisper"]
    for name, system in {"own": "own:whisper", "gate": "speechfuse"}.items():
        row = table[name, None]
        results = json.loads(Path("exp", row["experiment"], "results.json").read_text())
        own = {each["system"]: each for each in results if each["metric"] == "wer"}
        assert (row["value"], row["ci95"]) == (own[system]["value"], own[system]["ci95"])
        assert row["difference"] == pytest.approx(row["value"] - table["whisper", None]["value"])
        assert row["difference_ci95"][0] <= row["difference"] <= row["difference_ci95"][1] and 0 < row["p_value"] <= 1
    assert row["unguarded"] == own["unguarded"]["value"] and row["published"] == {"theirs": 2.5}


def test_without_guards_a_text_runs_on_where_one_acted_and_is_the_same_elsewhere():
    folder = Path("exp", rows()["gate", None]["experiment"], "decode/test")
    text, free, guards = (read_entries(folder / name) for name in ("text", "text.unguarded", "guards"))
    assert guards and all(len(free[key]) > len(text[key]) if key in guards else free[key] == text[key] for key in text)


def test_the_title_stays_text():
    assert r"Mine: 100\% \textless{}b\textgreater{}" in Path("exp/tables/mine_t/table.tex").read_text()
    assert r"100% \<b>" in Path("exp/tables/mine_t/table.md").read_text()


def test_a_row_starts_from_anothers_weights():
    for file in ("bridge", "lora/adapter_model"):
        models = (Path("exp", rows()[name, None]["experiment"], "model") for name in ("gate", "gate_and_text"))
        torch.testing.assert_close(*(load_file(folder / f"{file}.safetensors") for folder in models))


def test_a_rerun_trains_nothing_and_gives_the_same_table(trained):
    before = rows()
    assert run() == 0 and trained() == 0 and rows() == before


def test_seeds_repeat_the_chosen_rows(trained, capsys):
    assert run("--rows=whisper", "--seeds=0 1") == 0 and trained() == 1
    assert rows()["whisper", 0]["experiment"] != rows()["whisper", 1]["experiment"]
    assert [rows()["gate", seed]["status"] for seed in (0, 1)] == ["finished", "not run"]
    assert "mean ± SD" in capsys.readouterr().out


def test_a_run_with_other_settings_leaves_the_table_alone():
    for options in ([], ["--rows=whisper"], ["--set=run.cache=true"], ["--rows=whisper", "--set=train.lr=0.02"]):
        assert run("--asr_tag=", *options) == 0
    assert len(list(Path("exp/tables").glob("mine_conf_*"))) == 2


def test_without_the_cache_each_row_says_what_to_run(capsys):
    shutil.rmtree("dump")
    assert run("--stage=6") == 1 and capsys.readouterr().err.count("Run stage 2") == 2  # and one starts from these


def test_a_failed_row_stops_only_those_that_start_from_it(capsys):
    Path("more.yaml").write_text("""extends: conf/tables/mine.yaml
rows:
  bad: {settings: {frame_ms: 50}}
  child: {start: bad, settings: {frame_ms: 50}}
  other_size: {start: gate, settings: {lora: {rank: 3}}}
  concat: {settings: {fusion: {kind: concat}}}
""")
    assert run(table="more.yaml") == 1
    failed = {name for (name, _), row in rows("more").items() if row["status"] != "finished"}
    assert failed == {"bad", "child", "other_size"}
    errors = capsys.readouterr().err
    assert "must keep its lora" in errors and "Traceback" not in errors


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("baseline: none", "is no row"),
        ("rows: {gate: {start: gate_and_text}}", "starts from itself"),
        ("rows: {x: {of: own}}", "no row that trains"),
        ("rows: {x: {published: [1, 2]}}", "each of 1 columns"),
        ("rows: {x: {settings: {trian: {}}}}", "bad.yaml:2: unknown setting trian"),
        ("rows: {x: {settings: {score: {}}}}", "scored alike"),
        ("columns: {theirs: {metric: bleu4}}", "the metrics are"),
        ("rows: {x: {setings: {}}}", "Did you mean settings"),
    ],
)
def test_a_faulty_table_is_refused(change, message, capsys):
    Path("bad.yaml").write_text(f"extends: conf/tables/mine.yaml\n{change}\n")
    assert run(table="bad.yaml") == 1 and message in capsys.readouterr().err


def test_the_manuals_fusion_joins_a_table_and_trains_again_when_edited(trained, capsys, monkeypatch):
    code = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    row = re.search(r"```yaml\n# conf/tables/with_mine.yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
    Path("conf/tables/with_mine.yaml").write_text(row.replace("fusion_2_english", "mine"))
    monkeypatch.syspath_prepend(Path.cwd())  # before the folder of any other test's my_fusion.py

    def edit(text):
        Path("my_fusion.py").write_text(text)
        monkeypatch.delitem(sys.modules, "my_fusion", raising=False)

    edit(code)
    assert main(["check-fusion", "my_fusion:ConvGate"]) == 0
    assert run(table="with_mine") == 0 and trained() == 1 and rows("with_mine")["conv_gate", None]["p_value"]
    edit(re.sub(r"\.masked_fill\(.*?, 0\)", "", code))
    assert run(table="with_mine") == 0 and trained() == 2
    assert main(["check-fusion", "my_fusion:ConvGate"]) == 1 and "leaks" in capsys.readouterr().err
