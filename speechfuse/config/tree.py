"""YAML files and `--set` overrides laid over one another, remembering where each value came from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from speechfuse.errors import UserError
from speechfuse.files import read_text

Location = tuple[str, ...]  # a setting's path, such as ("train", "lr")
_MOST_VALUES, _DEEPEST = 10_000, 16


class Overlay(NamedTuple):
    """Settings that were read as part of another file."""

    values: Mapping[str, Any]
    origins: Mapping[Location, str]


class Tree:
    """Settings laid over one another, with the place where each was last given.

    Values stay text until the schema gives them a type. YAML's own guesses would read `no` as false, `010` as 8,
    and `1e-4` as a string.
    """

    def __init__(self, library: Path | None = None) -> None:
        """With a `library`, `extends` may also leave out the suffix of a file that lies beside it or in that folder."""
        self.library = library
        self.root: dict[str, Any] = {}
        self.origins: dict[Location, str] = {}
        self._count = 0

    def add_file(self, path: Path, under: Location = (), extending: tuple[Path, ...] = ()) -> None:
        if path.resolve() in extending:
            raise UserError(f"{path} extends itself. Remove one of the `extends` lines.")
        node = _compose(read_text(path), str(path), "Indent with spaces, and quote values with punctuation.")
        if not isinstance(node, yaml.MappingNode):
            raise UserError(f"{path}:1: expected lines of `setting: value`.")
        for key, value in node.value:
            if key.value == "extends":
                parent = path.parent / str(value.value)
                if self.library and not parent.is_file():
                    named = (folder / f"{value.value}.yaml" for folder in (path.parent, self.library))
                    parent = next((each for each in named if each.is_file() and not each.samefile(path)), parent)
                if not parent.is_file():
                    raise UserError(f"{path}:{key.start_mark.line + 1}: `extends` takes one file; {parent} is none.")
                self.add_file(parent, under, (*extending, path.resolve()))
        self._add(node, under, str(path), skip="extends")

    def add_override(self, override: str) -> None:
        name, equals, text = override.partition("=")
        if not (name and equals):
            raise UserError(f"--set {override}: expected key=value, such as --set train.lr=1e-4.")
        location, source = tuple(name.strip().split(".")), f"--set {override}"
        self.origins.update({location[:n]: source for n in range(1, len(location)) if location[:n] not in self.origins})
        self.origins[location] = source
        if text.startswith(("[", "{", '"', "'")) or text == "null":
            self._add(
                _compose(text, source, 'Write a list as [a, b], and text with brackets or quotes as "…".'),
                location,
                source,
            )
        else:
            self._section(location[:-1])[location[-1]] = text

    def part(self, location: Location) -> Overlay:
        depth = len(location)
        inside = {place[depth:]: origin for place, origin in self.origins.items() if place[:depth] == location}
        return Overlay(self._section(location), inside)

    def add_overlay(self, overlay: Overlay, under: Location = ()) -> None:
        self.origins.update(overlay.origins)
        for name, value in overlay.values.items():
            if isinstance(value, dict):
                self._section((*under, name))
                self.add_overlay(Overlay(value, {}), (*under, name))
            else:
                self._section(under)[name] = value

    def _section(self, location: Location) -> dict[str, Any]:
        section = self.root
        for name in location:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        return section

    def _add(self, node: yaml.Node, location: Location, source: str, skip: str | None = None) -> None:
        self._count += len(node.value) if isinstance(node, yaml.CollectionNode) else 1
        if self._count > _MOST_VALUES or len(location) > _DEEPEST:
            raise UserError(f"{source}: a config holds at most {_MOST_VALUES} values, {_DEEPEST} levels deep.")
        if isinstance(node, yaml.MappingNode):
            self._section(location)
            seen = set()
            for key, value in node.value:
                name, origin = _text(key, source), f"{source}:{key.start_mark.line + 1}"
                if name in seen:
                    raise UserError(f"{origin}: {name} is given twice. Keep one.")
                seen.add(name)
                if name != skip:
                    self.origins[*location, name] = origin
                    self._add(value, (*location, name), source)
        elif isinstance(node, yaml.SequenceNode):
            self._section(location[:-1])[location[-1]] = [_text(item, source) for item in node.value]
        elif not node.tag.endswith(":null"):
            self._section(location[:-1])[location[-1]] = node.value
        elif node.value:
            self._section(location[:-1])[location[-1]] = None
        else:  # `lora: null` removes LoRA, but a bare `lora:` is a section whose lines are commented out
            self._section(location)


def _text(node: yaml.Node, source: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise UserError(f"{source}:{node.start_mark.line + 1}: expected a plain name here.")
    return node.value


def _compose(text: str, source: str, remedy: str) -> Any:
    try:
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{source}:{line}: not valid YAML: {error.problem}. {remedy}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{source}: not valid YAML: {error}") from None
