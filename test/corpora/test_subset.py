import pytest
import soundfile
import tiny

from speechfuse.cli import main
from speechfuse.data.datadir import read_datadir, write_datadir


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    utterances = tiny.write_set(tmp_path / "all", range(40))
    write_datadir(tmp_path / "all", [u._replace(speaker=f"s{n % 5}") for n, u in enumerate(utterances)])


def part(tmp_path, name, *options):
    assert main(["subset", "all", name, *options]) == 0
    return read_datadir(tmp_path / name)


def test_it_stops_once_it_has_the_minutes_and_a_smaller_part_lies_within_a_larger(tmp_path):
    small, large = (part(tmp_path, name, "--minutes", minutes) for name, minutes in (("a", "0.1"), ("b", "0.3")))
    seconds = [soundfile.info(u.audio.source).duration for u in small]
    assert 6 <= sum(seconds) < 6 + max(seconds) and set(small) < set(large)


def test_parts_can_be_kept_apart_by_speaker(tmp_path):
    valid, test = part(tmp_path, "valid", "--speakers", "2"), part(tmp_path, "test", "--apart-from", "valid")
    assert [len({u.speaker for u in each}) for each in (valid, test, valid + test)] == [2, 3, 5]
    assert main(["subset", "all", "none", "--apart_from", "all"]) == 1


def test_it_replaces_only_its_own_output(tmp_path):
    assert len(part(tmp_path, "a", "--speakers", "1")) < len(part(tmp_path, "a", "--speakers", "2"))
    (tmp_path / "a/notes").write_text("mine")
    assert [main(["subset", "all", out, "--speakers", "1"]) for out in ("a", "all")] == [1, 1]
    assert len(read_datadir(tmp_path / "all")) == 40 and (tmp_path / "a/notes").exists()
