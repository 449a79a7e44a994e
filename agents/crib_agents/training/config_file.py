"""Config files: finding them, reading them and `--set` into a pydantic model, and writing them back."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError

from crib_agents.players import printable
from crib_agents.players.specs import runs_code
from crib_agents.training.config import FORMAT, Config, migrated
from crib_env.errors import CribError, unknown
from crib_env.files import read_text

# JOINED
# Reading the text of one setting as the type that its field declares, in any usual spelling.
_NULLS = ("", "~", "null", "none")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?[0-9]{{1,3}})?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[, ][0-9]{3})+")
_MAX_NUMBER_CHARS = 100
_WANTED = {
    bool: "true or false",
    int: "a whole number, such as 1000, 1_000 or 1e3",
    float: "a finite number, such as 0.25 or 3e-4",
    str: "text",
}


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without unions and constraints."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in alternatives(member)]
    return [annotation]


def canonical(name: str) -> str:
    """A name with its letter case and separators normalised: `Learning-Rate` is `learning_rate`."""
    return re.sub("[ -]", "_", name.strip().lower())


def is_null(text: str) -> bool:
    return text.strip().lower() in _NULLS


def read_value(text: str, quoted: bool, kinds: Iterable[Any]) -> Any:
    """`text` as the first of `kinds` that fits. Where no kind is a plain type, its spelling decides."""
    kinds = list(kinds)
    if kinds == [object]:  # a value for the user's own code, where 1.0, 1 and "1" may all differ
        kinds = [str] if quoted else [float, str] if "." in text else kinds
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    if not choices and not any(kind in _WANTED for kind in kinds):
        kinds = [NoneType, *_WANTED]
    word = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    number = _number(word)
    for choice in choices:
        if canonical(str(choice)) == canonical(word) or (type(choice) is int and choice == number):
            return choice
    if NoneType in kinds and not quoted and is_null(word):
        return None
    if bool in kinds and word in _TRUTHS:
        return _TRUTHS[word]
    if int in kinds and number is not None and number == number.to_integral_value():
        return int(number)
    if float in kinds and number is not None:
        return float(number)
    if int in kinds and float not in kinds and _THOUSANDS.fullmatch(word[:_MAX_NUMBER_CHARS]):
        return read_value(re.sub("[, ]", "", word), quoted, [int])  # in a fraction, 1,500 may mean 1.5
    if not word and not quoted:
        raise CribError("The value is missing. Give one, or leave the key out for its default.")
    if str in kinds:
        return text
    if choices:
        raise unknown("value", text, map(str, choices))
    wanted = " or ".join(name for kind, name in _WANTED.items() if kind in kinds)
    raise CribError(f"Expected {wanted}, not {text!r:.60}.")


def _number(word: str) -> Decimal | None:
    """The number in `word`, if any. It is read exactly, since a float would round a long seed."""
    if len(word) <= _MAX_NUMBER_CHARS and _NUMBER.fullmatch(word) and math.isfinite(float(word)):
        return Decimal(word)
    return None


# JOINED
# YAML from outside, read to a tree of text with the place of every value, at bounded cost.
#
# YAML's own typing is left out, since it reads `3e-4` as text, `no` as false and `010` as 8. What a value
# means is decided later, by the setting that it is given for.
MAX_DEPTH = 20
# The tags of YAML's plain types are accepted and ignored, except that `!!str` acts like quotes.
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {None, *(_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}


@dataclass(frozen=True)
class Text:
    place: str  # such as "quick.yaml, line 3"
    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Items:
    place: str
    items: list["Node"]


@dataclass(frozen=True)
class Pairs:
    place: str
    pairs: list[tuple[Text, "Node"]]  # in order, with any duplicate keys


Node: TypeAlias = Text | Items | Pairs


def parse_yaml(text: str, name: str, *, numbered: bool = True) -> Node | None:
    """The one document in `text`, or None if it is empty. Places are `name` and, if `numbered`, a line."""
    return _Parser(text, name, numbered).document()


def _counts(line: str) -> bool:
    """Whether the line's indent matters: it is neither blank nor a comment."""
    return line.strip()[:1] not in ("", "#")


class _Parser:
    def __init__(self, text: str, name: str, numbered: bool) -> None:
        # Editors and web pages leave tabs and hard spaces where YAML wants plain spaces.
        self.text = text.replace("\N{NO-BREAK SPACE}", " ").expandtabs()
        self.name, self.numbered = name, numbered
        self.indents = [
            line[: len(line) - len(line.lstrip())] if _counts(line) else None for line in text.split("\n")
        ]
        self.events: Iterator[Any] = yaml.parse(self.text, yaml.SafeLoader)

    def document(self) -> Node | None:
        try:
            roots = (self._node(next(self.events), 0) for _ in self._document_starts())
            filled = (root for root in roots if not isinstance(root, Text) or root.text)
            first, second = next(filled, None), next(filled, None)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            place = self._place(self.text.count("\n", 0, error.position))
            raise CribError(f"{place}: remove the control character U+{error.character:04X}.") from None
        except (ValueError, OverflowError) as error:  # PyYAML lets these out of escapes and directives
            if isinstance(error, CribError):
                raise
            raise CribError(f"{self.name}: not valid YAML. Check its \\ escapes and % lines.") from None
        if second is not None:
            raise CribError(f"{second.place}: a second YAML document. Remove the '---' before it.")
        return first

    def _document_starts(self) -> Iterator[Any]:
        return (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))

    def _node(self, event: Any, depth: int) -> Node:
        place = self._place(event.start_mark.line)
        if isinstance(event, yaml.AliasEvent):
            raise CribError(f"{place}: aliases (*{event.anchor:.40}) are not allowed. Write the value out.")
        if event.tag not in _PLAIN_TAGS:
            raise CribError(f"{place}: YAML tags (!...) for objects are not allowed. Write the plain value.")
        if isinstance(event, yaml.ScalarEvent):
            return Text(place, event.value, quoted=event.style is not None or event.tag == _TAG + "str")
        if depth == MAX_DEPTH:
            raise CribError(f"{place}: nested deeper than the limit of {MAX_DEPTH} levels.")
        children = []
        while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return Items(place, children)
        pairs = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Text):
                raise CribError(f"{key.place}: a key must be a name, not a list or a mapping.")
            pairs.append((key, value))
        return Pairs(place, pairs)

    def _syntax_error(self, error: Any) -> CribError:
        problem, mark = error.problem, error.problem_mark
        fix = "Write settings as 'key: value', with a space after the colon, and indent them evenly."
        if "stream end" in problem or "end of stream" in problem:
            problem, mark = "a bracket or quote is never closed", error.context_mark or mark
            fix = "Is the text cut off?"
        elif "expected ':'" in problem:
            mark = error.context_mark
        elif "double-quoted" in (error.context or ""):
            fix = "Put text with backslashes in single quotes."
        number = mark.line
        if ("<block end>" in problem or "mapping values" in problem) and (
            tab := self._tab(number)
        ) is not None:
            number, problem = tab, "this line is indented with tabs, and others with spaces"
            fix = "Use spaces."
        line = "".join(self.text.splitlines()[number : number + 1]).strip()
        return CribError(f"{self._place(number)}: not valid YAML near {line!r:.60}: {problem}. {fix}")

    def _tab(self, line: int) -> int | None:
        """The last line of the section, up to `line`, that a tab indents, if spaces indent any other."""
        if any(indent and "\t" not in indent for indent in self.indents):
            for number, indent in reversed(list(enumerate(self.indents[: line + 1]))):
                if indent and "\t" in indent:
                    return number
                if indent == "" and number < line:
                    break
        return None

    def _place(self, line: int) -> str:
        return f"{self.name}, line {line + 1}" if self.numbered else self.name


MAX_BYTES = 100_000
MOST_MISTAKES = 20  # that one message lists

M = TypeVar("M", bound=BaseModel)
KeyPath = tuple[str | int, ...]  # such as ("network", "hidden", 0)


def read_config(
    model: type[M], source: str | None, overrides: Sequence[str] = (), format: int | None = None
) -> M:
    """The config in the YAML file or bundled config `source`, changed by `key.subkey=value` overrides.

    If they state no format, they are read in `format`, or else in today's.
    """
    unstated = {} if format is None else {"format": format}
    reader, settings = _read(model, source, overrides, unstated)
    try:
        return model.model_validate(unstated | settings)
    except ValidationError as error:
        raise reader.explain(error) from None


def read_settings(
    model: type[BaseModel], source: str | None, overrides: Sequence[str] = (), format: int | None = None
) -> dict[str, Any]:
    """Only what `source`, if any, and `overrides` give: not migrated, and not yet checked as a whole."""
    return _read(model, source, overrides, {} if format is None else {"format": format})[1]


def dump_config(config: BaseModel) -> str:
    """YAML with every setting of `config`, which `read_config` reads back equal."""
    return yaml.dump(config.model_dump(mode="json"), Dumper=_Dumper, sort_keys=False, width=MAX_BYTES)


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


def all_of(mistakes: Iterable[str]) -> CribError:
    """One error with a line for each mistake, so that the user can mend them all at once."""
    lines = list(dict.fromkeys(mistakes))
    more = [f"And {len(lines) - MOST_MISTAKES:,} more."] * (len(lines) > MOST_MISTAKES)
    return CribError("\n".join([*lines[:MOST_MISTAKES], *more]))


def _read(
    model: type[BaseModel], source: str | None, overrides: Sequence[str], unstated: dict[str, Any]
) -> tuple["_Reader", Any]:
    reader, settings = _Reader(model, "--set"), {}
    if source is not None:
        path = find_config(os.fspath(source))
        root = parse_yaml(read_text(path, MAX_BYTES), str(path))
        if root is None:
            raise CribError(f"{path} is empty. A config holds settings such as 'seed: 1', one a line.")
        _check_format(root)
        if not isinstance(root, Pairs):
            raise CribError(f"{path}: Expected settings as 'key: value', one a line.")
        reader = _Reader(model, str(path))
        settings = reader.read(root, model, ())
    for override in overrides:
        with reader.noting_mistakes():
            reader.override(settings, override)
    today = migrated(unstated | settings)  # a key that is unknown today may be right in an older format
    if mistakes := [text for text, key in reader.mistakes.items() if _holds(today, key)]:
        raise all_of(mistakes)
    return reader, settings


def _holds(settings: Any, path: KeyPath) -> bool:
    """Whether nothing has removed the key at `path`."""
    if not path or not isinstance(settings, dict):
        return True
    return path[0] in settings and _holds(settings[path[0]], path[1:])


def _check_format(root: Node) -> None:
    """Refuse a newer format. This comes first, since what looks wrong in it may be right in that format."""
    for key, value in root.pairs if isinstance(root, Pairs) else []:
        if canonical(key.text) == "format" and isinstance(value, Text):
            number = read_value(value.text, True, [int, float, str])
            if not isinstance(number, str) and number > FORMAT:
                raise CribError(
                    f"{key.place}: this config is in format {number}, which is newer than format {FORMAT} "
                    "that this version reads. Upgrade cribbage-rl."
                )


class _Reader:
    """Turns nodes into plain values, guided by the model's types, and remembers where each was given."""

    def __init__(self, model: type[BaseModel], name: str) -> None:
        self.model = model
        self.places: dict[KeyPath, str] = {(): name}
        self.mistakes: dict[str, KeyPath] = {}  # each with the key that it says is unknown, if any

    @contextmanager
    def noting_mistakes(self, unknown_key: KeyPath = ()) -> Iterator[None]:
        try:
            yield
        except CribError as error:
            self.mistakes[str(error)] = unknown_key

    def read(self, node: Node, annotation: Any, path: KeyPath) -> Any:
        kinds = alternatives(annotation)
        if isinstance(node, Pairs):
            return self._mapping(node, annotation, path)
        item = _item_type(kinds)
        if isinstance(node, Items):
            items = []
            for index, child in enumerate(node.items):
                self.places[*path, index] = child.place
                items.append(self.read(child, item or Any, (*path, index)))
            return items
        if not is_null(node.text):
            if item and len(kinds) == 1:  # a list without its brackets
                parts = [Text(node.place, part.strip()) for part in node.text.split(",")]
                return self.read(Items(node.place, [*parts]), annotation, path)
        elif _section(annotation) and len(kinds) == 1:  # a heading with nothing under it
            return {}
        with _at(node.place, path):
            return read_value(node.text, node.quoted, kinds)

    def override(self, settings: dict[str, Any], override: str) -> None:
        """Apply one `key.subkey=value` to `settings`."""
        place = f"--set {override:.100}"
        keys, equals, text = (part.strip() for part in override.partition("="))
        if not (keys and equals):
            raise CribError(f"{place}: write key=value, such as --set steps=1e6.")
        structured = text.startswith(("[", "{", '"', "'"))
        node = (parse_yaml(text, place, numbered=False) if structured else None) or Text(place, text)
        self._set(settings, self.model, (), keys, node)

    def explain(self, error: ValidationError) -> CribError:
        """One line for each setting that the model refused."""
        lines: dict[KeyPath, str] = {}
        for problem in error.errors():
            path = problem["loc"]
            while path not in self.places:  # a default, a missing key, or a member of a union
                path = path[:-1]
            if problem["type"] in ("value_error", "assertion_error"):
                message = str(problem["ctx"]["error"])
            elif problem["type"] == "missing":
                message = f"The key {problem['loc'][-1]!r} is missing. Add it."
            elif problem["type"] in ("model_type", "dict_type"):
                message = f"Expected settings as 'key: value', one a line, not {problem['input']!r:.60}."
            else:
                message = f"{problem['msg'].replace('Input should', 'Must')}, not {problem['input']!r:.60}."
            lines.setdefault(path, f"{_label(self.places[path], path)}: {message}")
        return all_of(lines.values())

    def _mapping(self, node: Pairs, annotation: Any, path: KeyPath) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for given, value in node.pairs:
            with self.noting_mistakes():
                key, kind = self._key(given, annotation, path)
                if key in found:
                    first = self.places[*path, key].rpartition(", ")[2]
                    where = f", first given on {first}" if first.startswith("line ") else ""
                    raise CribError(f"{given.place}: Duplicate key {given.text!r:.60}{where}. Keep one.")
                self.places[*path, key] = given.place
                found[key] = self.read(value, kind, (*path, key))
        return found

    def _set(self, settings: dict[str, Any], annotation: Any, path: KeyPath, keys: str, node: Node) -> None:
        if len(path) == MAX_DEPTH:
            raise CribError(f"{node.place}: nested deeper than the limit of {MAX_DEPTH} levels.")
        # The user's own keys are agents, which may hold dots, as in runs/a/policy.safetensors.
        given, _, rest = (keys, "", "") if _table_type(annotation) else keys.partition(".")
        key, kind = self._key(Text(node.place, given), annotation, path)
        path = (*path, key)
        if not rest:
            self.places[path] = node.place
            value = self.read(node, kind, path)
            merge = _section(kind) and isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = {**settings[key], **value} if merge else value
            return
        section = _section(annotation)
        field = section.model_fields.get(key) if section else None
        if key not in settings and field and not field.is_required():
            settings[key] = field.get_default(call_default_factory=True)
        old = settings.get(key)
        if isinstance(old, BaseModel):
            old = old.model_dump(exclude_unset=True)
        elif key == "rules" and isinstance(old, str):  # one option changed, the rest as in the preset
            old = {"preset": old}
        settings[key] = dict(old) if isinstance(old, Mapping) else {}
        if not _section(kind):
            self.places[path] = node.place
        self._set(settings[key], kind, path, rest, node)

    def _key(self, given: Text, annotation: Any, path: KeyPath) -> tuple[str, Any]:
        """The name under which a key of the mapping at `path` is stored, and the type of its value."""
        if kind := _table_type(annotation):
            return given.text, kind
        key, section = canonical(given.text), _section(annotation)
        if section is None:
            return key, Any
        if key in section.model_fields:
            return key, section.model_fields[key].annotation
        with self.noting_mistakes((*path, key)), _at(given.place, path):
            for ours, others in getattr(self.model, "OTHER_NAMES", {}).items():
                if key.rpartition(".")[2] in others:
                    raise CribError(f"Unknown key {given.text!r:.100}. Here it is {ours} (--set {ours}=...).")
            error = unknown("key", given.text, section.model_fields)
            homes = {name: (*home, name) for home, name in _all_keys(self.model, ()) if home != path}
            for name in get_close_matches(key[:100].rpartition(".")[2], homes, n=1, cutoff=0.9):
                home = ".".join(homes[name][:-1])
                where = f"under {home!r} (--set {home}.{name}=...)" if home else "at the top level"
                raise CribError(f"Unknown key {given.text!r:.100} here. {name!r} belongs {where}.")
            raise error
        return key, Any


def _section(annotation: Any) -> type[BaseModel] | None:
    """The model of a nested group of settings."""
    kinds = (kind for kind in alternatives(annotation) if isinstance(kind, type))
    return next((kind for kind in kinds if issubclass(kind, BaseModel)), None)


def _table_type(annotation: Any) -> Any:
    """The type of the values in a mapping whose keys the user chooses, such as `dict[str, float]`."""
    tables = (get_args(kind)[1] for kind in alternatives(annotation) if get_origin(kind) in (dict, Mapping))
    return next((kind for kind in tables if kind is not Any), None)


def _item_type(kinds: list[Any]) -> Any:
    return next((get_args(kind)[0] for kind in kinds if get_origin(kind) in (list, tuple)), None)


def _all_keys(model: type[BaseModel], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, field in model.model_fields.items():
        yield path, name
        if section := _section(field.annotation):
            yield from _all_keys(section, (*path, name))


def _label(place: str, path: KeyPath) -> str:
    keys = ".".join(key for key in path if isinstance(key, str))
    return f"{place}, {keys:.100}" if keys and not place.startswith("--set") else place


@contextmanager
def _at(place: str, path: KeyPath) -> Iterator[None]:
    try:
        yield
    except CribError as error:
        raise CribError(f"{_label(place, path)}: {error}") from None


class _Dumper(yaml.SafeDumper):
    """Quotes the text that YAML would leave bare but that we read as null, such as a folder named none."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="'" if is_null(text) else None)


_Dumper.add_representer(str, _Dumper.represent_text)


# JOINED
# A file may name code to run only if the user trusts it, or has named the same code themselves.
def code_in(config: Config) -> list[str]:
    """The programs, Python objects and classes that a run of `config` starts or imports."""
    agents = config.start_from, config.rival, *config.opponents
    module = config.network.module
    return [name for name in agents if name and runs_code(name)] + ([] if module is None else [module])


def refuse_unless_given(code: Iterable[str], given: Any, file: object) -> None:
    """Raise for any of `code` that is not among the settings that the user has `given`."""
    if strange := sorted(set(code) - set(_names(given))):
        raise CribError(
            f"{file} names {printable(', '.join(strange)):.200}, and using that runs its code. "
            "If you trust it, pass --trust-pickle (in Python, trust_pickle=True)."
        )


def _names(given: Any) -> Iterator[str]:
    if isinstance(given, str):
        yield from (given, given.removeprefix("opponents."))
    elif isinstance(given, Iterable):
        for item in given.items() if isinstance(given, Mapping) else given:
            yield from _names(item)
