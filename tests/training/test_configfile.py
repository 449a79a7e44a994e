"""Config files as people write them."""

import contextlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crib_agents.training.config import Config, EnvConfig, LeagueConfig, NetworkConfig, PpoConfig
from crib_agents.training.config_file import MAX_BYTES, Settings, dump_config
from crib_env.errors import CribError
from crib_env.rules import get_rules

CLEAN = """\
format: 3
seed: 10
steps: 1000000
env:
  reward: win_chance
start_from: Runs/Été
rules: traditional
league:
  both_seats: false
ppo:
  learning_rate: 0.0003
  epochs: 2
opponents:
  self: 0.8
  Runs/Old.safetensors: [256, 128]
"""
EXPECTED = Config(
    seed=10,
    steps=1_000_000,
    env=EnvConfig(reward="win_chance"),
    start_from="Runs/Été",
    rules="traditional",
    league=LeagueConfig(both_seats=False),
    ppo=PpoConfig(learning_rate=0.0003, epochs=2),
    opponents={"self": 0.8, "Runs/Old.safetensors": [256, 128]},
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("configs") / "my.yaml"

    def read(content, *overrides):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Settings(str(path), overrides).config()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \t\n\n"])
def test_encodings_and_line_ends_do_not_matter(read, encoding, line_end):
    assert read(CLEAN.replace("\n", line_end).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        *[("1000000", n) for n in ("1_000_000", "1e6", "1.0E+6", "1000000.0", "1,000,000", "'1000000'")],
        *[("0.0003", n) for n in ("3e-4", "3E-04", ".0003", "+0.000_3", '"3e-4"')],
        *[("false", word) for word in ("False", "FALSE", "no", "Off")],
        ("seed: 10", "SEED:\t010  # not octal"),
        ("win_chance", "Win-Chance"),
        ("learning_rate", "Learning-Rate"),
        ("traditional", "Traditional"),
        ("traditional", "{Three-For-Last: Yes, game_points: [1, 1, 2e0]}"),
        ("[256, 128]", "\n  - 256\n  - 1.28e2"),
        ("\n  ", "\n\t"),
        ("\n  ", "\n\N{NO-BREAK SPACE} "),
        ("format: 3\n", "---\n"),
        ("128]\n", "128]\n---\n"),
    ],
)
def test_other_spellings_mean_the_same(read, clean, typed):
    assert read(CLEAN.replace(clean, typed)) == EXPECTED


def test_text_stays_text_and_long_numbers_stay_exact(read):
    assert read("start_from: 010").start_from == "010"
    assert read("start_from: no").start_from == "no"
    assert read("start_from: None").start_from is None
    assert read("seed: 9.223372036854775807e18").seed == 2**63 - 1
    assert read("ppo:\n") == Config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nstep: 5", "my.yaml, line 2: Unknown key 'step'. Did you mean 'steps'?"),
        ("ppo:\n  lerning_rate: 1", "line 2, ppo: Unknown key 'lerning_rate'. Did you mean 'learning_rate'?"),
        ("learning_rate: 1", "'learning_rate' belongs under 'ppo'"),
        ("ppo:\n  seed: 1", "'seed' belongs at the top level"),
        (
            "env:\n  reward: luckfree",
            "line 2, env.reward: Unknown value 'luckfree'. Did you mean 'luck_free'?",
        ),
        ("\nrules: standrd", "line 2, rules: Unknown rules preset 'standrd'. Did you mean 'standard'?"),
        ("rules: {targt: 61}", "Did you mean 'target'?"),
        ("seed: 1\n\nSeed: 2", "line 3: Duplicate key 'Seed', first given on line 1."),
        ("opponents: {self: 1, self: 2}", "Duplicate key 'self'"),
        ("steps: 1.5", "line 1, steps: Expected a whole number"),
        ("steps: true", "Expected a whole number"),
        ("steps: 1:30", "Expected a whole number"),
        ("steps: 1e999", "Expected a whole number"),
        ("steps: " + "9" * 5000, "Expected a whole number"),
        ("steps:", "steps: The value is missing"),
        ("steps: 0", "line 1, steps: Must be greater than or equal to 1, not 0."),
        ("steps: [1]", "line 1, steps: Must be a valid integer"),
        (
            "opponents:\n  greedy: 1\n  self: [1, -1]",
            "line 3, opponents.self: Must be greater than or equal to 0",
        ),
        ("ppo: {learning_rate: .nan}", "Expected a finite number"),
        ("ppo:\n  learning_rate: 0,001", "Expected a finite number"),
        ("ppo:\n  learning_rate: 1,500", "Expected a finite number"),
        ("league: {both_seats: maybe}", "Expected true or false"),
        ("ppo: 3", "line 1, ppo: Expected settings as 'key: value'"),
        ("seed = 3", "Expected settings as 'key: value'"),
        ("- seed: 3", "Expected settings as 'key: value'"),
        ("seed: 1\nsteps:5\nppo:", "line 2: not valid YAML near 'steps:5'"),
        ("seed: 1\nppo: {hidden: [1, 2", "line 2: not valid YAML .* cut off"),
        ("ppo:\n\tanneal: no\n  hidden: [1]", "line 2: not valid YAML .* indented with tabs"),
        ("ppo:\n  anneal: no\n\thidden: [1]\n", "line 3: not valid YAML .* indented with tabs"),
        ("ppo:\n \tanneal: no\n# why\n\n  hidden: [1]", "line 2: not valid YAML .* indented with tabs"),
        ('start_from: "C:\\my"', "single quotes"),
        ('start_from: "\\UFFFFFFFF"', "not valid YAML"),
        ("seed: &s 1\nsteps: *s", "line 2: aliases"),
        ("seed: !!python/object/apply:os.getpid []", "line 1: YAML tags"),
        ("seed: 1\n---\nseed: 2", "line 3: a second YAML document"),
        ("seed: 1\n\x1b", "line 2: remove the control character"),
        ("[1]: 2", "a key must be a name"),
        ("# nothing\n", "is empty"),
        ("shiny: 1\nseed: x\nformat: 4", "line 3: this config is in format 4, which is newer"),
        ("seed: " + "[" * 50_000, "limit of 20 levels"),
        ("#" * (MAX_BYTES + 1), "limit of 100,000 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_place(read, text, message):
    with pytest.raises(CribError, match=message.replace("?", r"\?")):
        read(text)


def test_every_unknown_key_and_bad_value_is_named_at_once(read):
    with pytest.raises(CribError) as caught:
        read("sede: 1\nppo:\n  epoks: 1\n  gamma: x\nstepz: 2", "env.rewrd=win")
    lines = str(caught.value).splitlines()
    assert len(lines) == 5
    assert all(map(str.__contains__, lines, ["'sede'", "'epoks'", "'x'", "'stepz'", "'rewrd'"]))


def test_overrides_change_only_what_they_name(read):
    config = read(CLEAN, "Steps=2e3", "ppo.learning-rate = 1e-2", "ppo={gamma: 0.5}", "start_from=My #1: A=B")
    assert (config.steps, config.seed, config.start_from) == (2000, 10, "My #1: A=B")
    assert config.ppo == PpoConfig(learning_rate=0.01, gamma=0.5, epochs=2)
    assert read(CLEAN, "start_from=null").start_from is None
    assert read(CLEAN, "opponents.self=[8, 8]", "opponents.self=32").opponents["self"] == 32


def test_a_networks_arguments_keep_their_keys_and_types_at_any_depth(read):
    config = read(
        "network:\n  module: nets:Plain\n  args: {Head: {Gain: 1.0, Sizes: [2, '1e3']}, name: '1e3'}"
    )
    for args in (config.network.args, read(dump_config(config)).network.args):
        assert repr(args) == repr({"Head": {"Gain": 1.0, "Sizes": [2, "1e3"]}, "name": "1e3"})


def test_an_override_adds_one_opponent_or_replaces_them_all(read):
    usual = {"heuristic": 0.35, "self": 0.5, "snapshots": 0.15}
    assert read("seed: 1", "opponents.A/b.safetensors=2").opponents == usual | {"A/b.safetensors": 2}
    assert read(CLEAN, "opponents={greedy: 1}").opponents == {"greedy": 1}
    assert read("seed: 1").opponents == usual


def test_an_override_of_one_rule_keeps_the_preset(read):
    rules = get_rules(read(CLEAN, "rules.target=61").rules)
    assert (rules.target, rules.three_for_last) == (61, True)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("steps", "--set steps: write key=value"),
        ("ppo.epoks=1", "--set ppo.epoks=1: Unknown key 'epoks'. Did you mean 'epochs'"),
        ("steps=-1", "--set steps=-1: Must be greater than or equal to 1"),
        ("steps.x=1", "--set steps.x=1: Unknown key 'steps.x'. Did you mean 'steps'"),
        ("rules.target=0", "--set rules.target=0: target must be"),
        ("opponents.self=[1,", "not valid YAML"),
        ("rules" + ".a" * 2000 + "=1", "--set rules.a.a.*Unknown"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_override_is_named(read, override, message):
    with pytest.raises(CribError, match=message):
        read(CLEAN, override)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(CribError, match="is not a file"):
        Settings(str(tmp_path / "gone.yaml"))
    with pytest.raises(CribError, match="is a folder"):
        Settings(str(tmp_path))


WORDS = st.text(max_size=12) | st.sampled_from(["none", "Null", "1e3", "no", "~", "a: b", "a\tb", " a"])
FRACTIONS = st.floats(0, 1e6, exclude_min=True)


@given(
    st.builds(
        Config,
        seed=st.integers(0, 2**63 - 1),
        start_from=st.none() | WORDS,
        rules=st.sampled_from(["short", {"target": 91}]),
        opponents=st.dictionaries(
            WORDS, FRACTIONS | st.lists(FRACTIONS, min_size=1, max_size=3), min_size=1, max_size=3
        ),
        ppo=st.builds(PpoConfig, learning_rate=FRACTIONS),
        network=st.builds(
            NetworkConfig, module=st.just("nets:Plain"), args=st.dictionaries(WORDS, WORDS, max_size=3)
        ),
    )
)
def test_a_dumped_config_reads_back_equal(read, config):
    assert read(dump_config(config)) == config


NOISE = st.text("\n\t :-,.[]{}&*!|>'\"%#?=\\1eé\x00", max_size=6)


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), NOISE)
def test_a_damaged_config_is_read_or_refused_by_name(read, start, length, noise):
    try:
        config = read(CLEAN[:start] + noise + CLEAN[start + length :])
    except CribError as error:
        assert "my.yaml" in str(error)
    else:
        assert read(dump_config(config)) == config


@given(st.sampled_from(["", "ppo.", "rules.", "opponents.", "steps", "ppo.epochs", "rules"]), NOISE, NOISE)
def test_an_override_never_crashes_or_changes_another_setting(read, prefix, key, value):
    with contextlib.suppress(CribError):
        assert read(CLEAN, f"{prefix}{key}={value}").seed == EXPECTED.seed


def test_reading_a_config_does_not_import_torch():
    code = "import sys, crib_agents.training.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_tags_of_plain_types_are_read(read):
    config = read("steps: !!float 1e6\nstart_from: !!str none\nppo: !!map\n  learning_rate: !!float 3e-4")
    assert (config.steps, config.start_from, config.ppo.learning_rate) == (10**6, "none", 3e-4)
