"""From a YAML file and `--set` to a `Config`, and back to YAML. A mistake is named by file, line and key.

PyYAML only parses. Its typing is left out, since it reads `3e-4` as text, `no` as false and `010` as 8. A
value stays text until the key that it is given for decides what it means, and pydantic then checks it.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, TypeAlias, Union, get_args, get_origin

import yaml
from pydantic import ValidationError

from crib_agents.training.config import (
    CONFIG_FORMAT,
    DEFAULTS,
    FIELDS,
    OTHER_NAMES,
    SECTIONS,
    TEACHERS,
    Config,
    migrated,
)
from crib_env.errors import CribError, unknown, within
from crib_env.files import read_text

MAX_BYTES, MAX_NESTING = 100_000, 20
MOST_MISTAKES = 20  # that one message lists
MAPPINGS = ("opponents", "rules", "network.args")  # `--set` can change one entry of these

# The tags of YAML's plain types are accepted and ignored, except that `!!str` acts like quotes.
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {None, *(_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}
_NULLS = ("", "~", "null", "none")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?[0-9]{{1,3}})?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[, ][0-9]{3})+")
_WANTED = {
    bool: "true or false",
    int: "a whole number, such as 1000, 1_000 or 1e3",
    float: "a finite number, such as 0.25 or 3e-4",
    str: "text",
}


class Text(str):
    """A key or a value as it was written, with a `place` such as "quick.yaml, line 3"."""

    place: str
    quoted: bool

    def __new__(cls, text: str, place: str, quoted: bool = False) -> Self:
        self = super().__new__(cls, text)
        self.place, self.quoted = place, quoted
        return self


Node: TypeAlias = Text | list["Node"] | dict[Text, "Node"]


class Settings(dict[str, Any]):
    """What a config and its `key.subkey=value` overrides state, by whole names such as ppo.entropy.

    `source` is a YAML file, the name of a bundled one, or None. Each value has the type of its key.
    """

    def __init__(self, source: str | None, overrides: Sequence[str] = ()) -> None:
        self._places = {"": "--set"}  # where each name was given; the empty one is the whole config
        self._mistakes: list[str] = []
        if source is not None:
            self._places[""] = str(path := find_config(source))
            if (node := read_yaml(path)) is None:
                raise CribError(f"{path} is empty. A config holds settings such as 'seed: 1', one a line.")
            self._add_section("", node)
        for override in overrides:
            self._override(override)
        if isinstance(stated := self.get("format"), int) and stated > CONFIG_FORMAT:  # its keys may be right
            raise CribError(
                f"{self._places['format']}: this config is in format {stated}, which is newer than format "
                f"{CONFIG_FORMAT} that this version reads. Upgrade cribbage-rl."
            )
        if self._mistakes:
            raise all_of(self._mistakes)

    def config(self, unstated_format: int | None = None) -> Config:
        """The settings in today's format, checked, with the defaults for the rest."""
        nested: dict[str, Any] = {section: {} for section in SECTIONS}
        for name, value in migrated(self, unstated_format).items():
            section, _, key = name.rpartition(".")
            nested.get(section, nested)[key] = value
        try:
            return Config.model_validate(nested)
        except ValidationError as error:
            lines: dict[str, str] = {}  # one for each setting, though every member of a union complains
            for problem in error.errors():
                label = self._label(".".join(map(str, problem["loc"])))
                lines.setdefault(label, f"{label}: {explain(problem)}")
            raise all_of(lines.values()) from None

    def _override(self, override: str) -> None:
        place = f"--set {override:.100}"
        name, equals, text = (part.strip() for part in override.partition("="))
        if not (name and equals):
            raise CribError(f"{place}: write key=value, such as --set steps=1e6.")
        section, (key, _, entry) = "", name.partition(".")
        if canonical(key) in SECTIONS and entry:
            section, (key, _, entry) = canonical(key), entry.partition(".")
        whole, node = _whole_name(section, key), flag_value(text, place)
        if entry and whole in MAPPINGS:  # the entry may hold more dots, as in runs/a/policy.safetensors
            others = self.get(whole, DEFAULTS[whole])
            if whole == "rules" and isinstance(others, str):  # the other options stay as in the preset
                others = {"preset": others}
            self[whole] = {}
            self._add(section, Text(key, place), {Text(entry, place): node})
            self[whole] = (others if isinstance(others, dict) else {}) | self[whole]
        else:
            self._add(section, Text(f"{key}.{entry}" if entry else key, place), node)

    def _add_section(self, section: str, node: Node) -> None:
        if isinstance(node, dict):
            for key, value in _mapping(node.items(), canonical).items():
                self._add(section, key, value)
        elif not _is_null(node):  # a heading may have nothing under it
            self._mistakes.append(f"{self._label(section)}: Expected settings as 'key: value', one a line.")

    def _add(self, section: str, key: Text, node: Node) -> None:
        name = _whole_name(section, key)
        self._places[name] = key.place
        if isinstance(node, dict):
            self._places |= {f"{name}.{entry}": entry.place for entry in node}
        try:
            if name in SECTIONS:
                self._add_section(name, node)
            elif "." not in key and (name in FIELDS or name in TEACHERS):
                self[name] = typed(node, FIELDS[name].annotation if name in FIELDS else Any, name)
            else:
                raise CribError(f"{_label(key.place, section)}: {_unknown_key(section, key)}")
        except CribError as error:
            self._mistakes.append(str(error))

    def _label(self, name: str) -> str:
        """The place and name of a setting. For a default, they are those of the section around it."""
        while name not in self._places:
            name = name.rpartition(".")[0]
        return _label(self._places[name], name)


def _whole_name(section: str, key: str) -> str:
    return f"{section}.{canonical(key)}" if section else canonical(key)


def _label(place: str, name: str) -> str:
    return f"{place}, {name:.100}" if name and not place.startswith("--") else place


def _unknown_key(section: str, key: str) -> str:
    word = canonical(key)[:100].rpartition(".")[2]
    for ours, others in OTHER_NAMES.items():
        if word in others:
            return f"Unknown key {key!r:.100}. Here it is {ours} (--set {ours}=...)."
    homes = [name.rpartition(".")[::2] for name in (*FIELDS, *SECTIONS)]
    elsewhere = {name: home for home, name in homes if home != section or "." in key}
    for name in get_close_matches(word, elsewhere, n=1, cutoff=0.9):
        home = elsewhere[name]
        where = f"under {home!r} (--set {home}.{name}=...)" if home else "at the top level"
        return f"Unknown key {key!r:.100} here. {name!r} belongs {where}."
    return str(unknown("key", key, [name for home, name in homes if home == section]))


def explain(problem: Any) -> str:
    """One of pydantic's errors as a sentence."""
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"{problem['msg'].replace('Input should', 'Must')}, not {problem['input']!r:.60}."


def all_of(mistakes: Iterable[str]) -> CribError:
    """One error with a line for each mistake, so that the user can mend them all at once."""
    lines = list(dict.fromkeys(mistakes))
    more = [f"And {len(lines) - MOST_MISTAKES:,} more."] * (len(lines) > MOST_MISTAKES)
    return CribError("\n".join([*lines[:MOST_MISTAKES], *more]))


def canonical(name: str) -> str:
    """A name with its letter case and separators normalised: `Learning-Rate` is `learning_rate`."""
    return re.sub("[ -]", "_", name.strip().lower())


def bundled_configs() -> dict[str, Path]:
    """The configs that come with the package, by name. An editable install has them in its checkout."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_config(source: str) -> Path:
    path = os.path.expanduser(source)
    if os.path.exists(path) and not os.path.isdir(path):
        return Path(path)
    bundled = bundled_configs()
    for name, file in bundled.items():
        if canonical(name) == canonical(source):
            return file
    problem = "is a folder, not a config file" if os.path.isdir(path) else "is not a file"
    raise CribError(f"{source!r:.200} {problem}. {unknown('bundled config', Path(source).name, bundled)}")


def read_yaml(path: Path) -> Node | None:
    """The one document in a file, or None if it is empty."""
    return _parse(read_text(path, MAX_BYTES), lambda line: f"{path}, line {line + 1}")


def flag_value(text: str, place: str) -> Node:
    """The value of a flag is YAML only if it begins with a bracket or a quote. Otherwise it is all text."""
    node = _parse(text, lambda _: place) if text.startswith(("[", "{", '"', "'")) else None
    return Text(text, place) if node is None else node


def _parse(text: str, place: Callable[[int], str]) -> Node | None:
    # Editors and web pages leave tabs and hard spaces where YAML wants plain spaces.
    spaced = text.replace("\N{NO-BREAK SPACE}", " ").expandtabs()
    events: Iterator[Any] = yaml.parse(spaced, yaml.BaseLoader)
    found = None
    try:
        for _ in (event for event in events if isinstance(event, yaml.DocumentStartEvent)):
            first = next(events)
            node = _node(first, events, place)
            if isinstance(node, Text) and not (node or node.quoted):
                continue
            if found is not None:
                where = place(first.start_mark.line)
                raise CribError(f"{where}: a second YAML document. Remove the '---' before it.")
            found = node
    except yaml.MarkedYAMLError as error:
        line, problem = _syntax_problem(error, text.split("\n"))
        near = "".join(text.split("\n")[line : line + 1]).strip()
        raise CribError(f"{place(line)}: not valid YAML near {near!r:.60}: {problem}") from None
    except yaml.reader.ReaderError as error:
        line = spaced.count("\n", 0, error.position)
        raise CribError(f"{place(line)}: remove the control character U+{error.character:04X}.") from None
    except CribError:
        raise
    except (ValueError, OverflowError):  # PyYAML lets these out of escapes and directives
        raise CribError(f"{place(0)} on: not valid YAML. Check its \\ escapes and % lines.") from None
    return found


def _node(event: Any, events: Iterator[Any], place: Callable[[int], str], depth: int = 0) -> Node:
    """The node that `event` begins. With no aliases and few levels, its cost is bounded by its text."""
    here = place(event.start_mark.line)
    if isinstance(event, yaml.AliasEvent):
        raise CribError(f"{here}: aliases (*{event.anchor:.40}) are not allowed. Write the value out.")
    if event.tag not in _PLAIN_TAGS:
        raise CribError(f"{here}: YAML tags (!...) for objects are not allowed. Write the plain value.")
    if isinstance(event, yaml.ScalarEvent):
        return Text(event.value, here, quoted=event.style is not None or event.tag == _TAG + "str")
    if depth == MAX_NESTING:
        raise CribError(f"{here}: nested deeper than the limit of {MAX_NESTING} levels.")
    children: list[Any] = []
    while not isinstance(child := next(events), yaml.CollectionEndEvent):
        children.append(_node(child, events, place, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return children
    if not all(isinstance(key, Text) for key in children[::2]):
        raise CribError(f"{here}: a key must be a name, not a list or a mapping.")
    return _mapping(zip(children[::2], children[1::2], strict=True), str)


def _mapping(pairs: Iterable[tuple[Text, Node]], spelling: Callable[[str], str]) -> dict[Text, Node]:
    """The pairs as a dict, unless two keys have the same `spelling`."""
    found, places = {}, dict[str, str]()
    for key, value in pairs:
        if spelling(key) in places:
            first = places[spelling(key)].rpartition(", ")[2]
            where = f", first given on {first}" if first.startswith("line ") else ""
            raise CribError(f"{key.place}: Duplicate key {key!r:.60}{where}. Keep one.")
        found[key], places[spelling(key)] = value, key.place
    return found


def _syntax_problem(error: Any, lines: list[str]) -> tuple[int, str]:
    """The line that is really at fault, what is wrong there, and the fix."""
    problem, line, opened = error.problem, error.problem_mark.line, error.context_mark or error.problem_mark
    if "stream end" in problem or "end of stream" in problem:
        return opened.line, "a bracket or quote is never closed. Is the text cut off?"
    if "double-quoted" in (error.context or ""):
        return line, f"{problem}. Put text with backslashes in single quotes."
    tabbed = [n for n, text in enumerate(lines[: line + 1]) if re.match(r" *\t\s*[^\s#]", text)]
    is_indent = "<block end>" in problem or "mapping values" in problem
    if is_indent and tabbed and any(re.match(r" +[^\s#]", text) for text in lines):
        return tabbed[-1], "this line is indented with tabs, and others with spaces. Use spaces."
    fix = "Write settings as 'key: value', with a space after the colon, and indent them evenly."
    return opened.line if "expected ':'" in problem else line, f"{problem}. {fix}"


def typed(node: Node, annotation: Any = object, name: str = "") -> Any:
    """Plain values, as the setting `name` with this annotation reads them.

    With `object` they are for the user's own code, so keys are kept as they are, and 1.0, 1 and "1" differ.
    With `Any` they are ours, and may be spelled in any usual way.
    """
    kinds = _alternatives(annotation)
    if isinstance(node, Text):
        if annotation is object and (node.quoted or "." in node):
            kinds = [str] if node.quoted else [float, str]
        with within(_label(node.place, name)):
            return read_value(node, kinds, node.quoted)
    inner = [get_args(kind)[-1] for kind in kinds if get_origin(kind) is type(node)]
    item = inner[0] if inner else object if annotation is object else Any
    if isinstance(node, list):
        return [typed(child, item, name) for child in node]
    spelling = canonical if item is Any else str
    return {
        spelling(key): typed(child, item, name) for key, child in _mapping(node.items(), spelling).items()
    }


def _alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without unions and constraints."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _alternatives(member)]
    return [annotation]


def read_value(text: str, kinds: Sequence[Any], quoted: bool = False) -> Any:
    """`text` as one of `kinds`. Where no kind is a plain type, its spelling decides."""
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    if not choices and not any(kind in _WANTED for kind in kinds):
        kinds = [NoneType, *_WANTED]
    word = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if int in kinds and float not in kinds and _THOUSANDS.fullmatch(word):  # in a fraction, 1,500 may be 1.5
        word = re.sub("[, ]", "", word)
    # A Decimal is exact, where a float would round a long seed.
    number = Decimal(word) if _NUMBER.fullmatch(word) and math.isfinite(float(word)) else None
    if canonical(word) in choices:
        return canonical(word)
    if NoneType in kinds and not quoted and word in _NULLS:
        return None
    if bool in kinds and word in _TRUTHS:
        return _TRUTHS[word]
    if int in kinds and number is not None and number == number.to_integral_value():
        return int(number)
    if float in kinds and number is not None:
        return float(number)
    if not word and not quoted:
        raise CribError("The value is missing. Give one, or leave the key out for its default.")
    if str in kinds:
        return str(text)
    if choices:
        raise unknown("value", text, choices)
    wanted = " or ".join(name for kind, name in _WANTED.items() if kind in kinds)
    raise CribError(f"Expected {wanted}, not {text!r:.60}.")


def _is_null(node: Node) -> bool:
    return isinstance(node, Text) and node.strip().lower() in _NULLS


def dump_config(config: Config) -> str:
    """YAML with every setting of `config`, which is read back equal."""
    return yaml.dump(config.model_dump(mode="json"), Dumper=_Dumper, sort_keys=False, width=MAX_BYTES)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that YAML would leave bare but that we read as something else, such as none or 1e3."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(_TAG + "str", text, None if read_value(text, [Any]) == text else "'")


_Dumper.add_representer(str, _Dumper.represent_text)
