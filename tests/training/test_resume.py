"""However a run is stopped, resuming it gives the very files of a run that never was."""

import errno
import itertools
import os
import signal
import time
from pathlib import Path

import pytest
import ranks
from runs import results, tiny, tiny_args, train

from crib_agents.policy import RunFolder
from crib_agents.training.checkpoint import CHECKPOINT
from crib_agents.training.recorder import Curves
from crib_env import CribError

LONGER = 8192  # steps a rank, for runs that must still be going when a signal from outside arrives


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(tiny(), folder)
    return results(folder)


@pytest.mark.slow
def test_signals_stop_a_run_between_updates_and_lose_nothing(unbroken, tmp_path):
    config, stops = (
        tiny("checkpoint_seconds=1000"),
        {128: signal.SIGINT, 2176: signal.SIGTERM, 4608: signal.SIGINT},
    )

    def watch(steps, _, figures):
        if figures and steps in stops:
            signal.raise_signal(stops[steps])

    outcomes = [train(config, tmp_path, True, watch) for _ in range(4)]
    assert [(o.steps, o.stopped_by) for o in outcomes] == [*stops.items(), (4608, 0)]
    assert results(tmp_path) == unbroken


@pytest.mark.parametrize(("owner", "name"), [(os, "fsync"), (Curves, "_append")])
@pytest.mark.slow
def test_a_disk_that_keeps_filling_up_loses_nothing(unbroken, tmp_path, monkeypatch, owner, name):
    works, failures = getattr(owner, name), 0
    for room in itertools.cycle((0, 1, 2, 3, 7, 12)):
        calls = itertools.count()

        def write(*args, calls=calls, room=room):
            if next(calls) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return works(*args)

        monkeypatch.setattr(owner, name, write)
        try:
            train(tiny(), tmp_path, resume=True)
            break
        except CribError as error:
            assert "No space left on device" in str(error)
            failures += 1
    assert failures > 10 and results(tmp_path) == unbroken
    assert not list(tmp_path.rglob("*.partial"))


def stopped(folder):
    train(tiny(), folder, watch=lambda steps, *_: steps > 2000 and signal.raise_signal(signal.SIGTERM))
    return RunFolder(folder)


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-9])


def flip_a_bit(path):
    data = path.read_bytes()
    path.write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])


@pytest.mark.parametrize(
    "damage",
    [
        cut_off,
        flip_a_bit,
        Path.unlink,
        lambda path: path.write_bytes(bytes(4096)),
        lambda path: path.write_bytes(b"x" * 4096),
    ],
)
@pytest.mark.slow
def test_a_damaged_checkpoint_gives_way_to_the_one_before(unbroken, tmp_path, damage):
    damage(stopped(tmp_path).state)
    seen = []
    train(tiny(), tmp_path, True, lambda steps, *_: seen.append(steps))
    assert seen[0] == 1920 and results(tmp_path) == unbroken


def test_two_cut_off_checkpoints_are_named_and_left_alone(tmp_path):
    run = stopped(tmp_path)
    cut_off(run.state)
    cut_off(run.state_before)
    before = results(tmp_path)
    with pytest.raises(CribError, match=r"cut off.*To repeat the run, delete") as caught:
        train(tiny(), tmp_path, resume=True)
    assert results(tmp_path) == before and "download" not in str(caught.value)


@pytest.mark.parametrize("damage", [cut_off, flip_a_bit])
def test_a_damaged_policy_is_made_again(unbroken, tmp_path, capsys, damage):
    train(tiny(), tmp_path)
    damage(RunFolder(tmp_path).policy)
    train(tiny(), tmp_path, resume=True)
    assert results(tmp_path) == unbroken and "Making it again" in capsys.readouterr().err


def updates(folder):
    state = RunFolder(folder).state
    return CHECKPOINT.unpack(state)[0]["updates"] if state.exists() else 0


def longer_args(folder, size=2):
    return [*tiny_args(folder, f"steps={size * LONGER}"), "--resume"]


def stop(folder, size, after, number):
    """Send the last rank a signal once `after` updates are saved. Returns each rank's status and errors."""
    with ranks.started(longer_args(folder, size), size) as started:
        while updates(folder) < after and started[0].is_alive():
            time.sleep(0.05)
        os.kill(started[-1].pid, number)
        return ranks.finish(started)


def kill_torchrun(folder, after):
    """Kill the launcher alone. Returns what the ranks printed, once they have all ended."""
    with ranks.torchrun(longer_args(folder)) as launcher:
        while updates(folder) < after and launcher.poll() is None:
            time.sleep(0.05)
        launcher.kill()
        return launcher.communicate(timeout=120)[1]


def announcements(*launchers):
    """How many times each says that the run is done, once all have succeeded."""
    printed = [launcher.communicate(timeout=300) for launcher in launchers]
    assert not any(launcher.returncode for launcher in launchers), printed
    return [out.count("Trained for 16,384 steps") for out, _ in printed]


@pytest.fixture(scope="module")
def unbroken_on_two_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-ranks")
    with ranks.started(longer_args(folder), 2) as started:
        statuses, errors = ranks.finish(started)
    assert statuses == [0, 0], errors
    return results(folder)


@pytest.mark.posix
@pytest.mark.slow
def test_kill_9_loses_nothing(tmp_path):
    train(tiny(f"steps={LONGER}"), tmp_path / "unbroken")
    assert stop(tmp_path / "run", 1, 18, signal.SIGKILL)[0] == [-signal.SIGKILL]
    (tmp_path / "run/checkpoints/.resume.safetensors.partial").write_bytes(b"half a file")
    train(tiny(f"steps={LONGER}"), tmp_path / "run", resume=True)
    assert results(tmp_path / "run") == results(tmp_path / "unbroken")


@pytest.mark.posix
@pytest.mark.slow
def test_two_ranks_resume_exactly_after_sigterm_and_kill_9(unbroken_on_two_ranks, tmp_path):
    folder = tmp_path / "run"
    assert stop(folder, 2, 3, signal.SIGTERM)[0] == [143, 143]
    assert "Stopped after" in kill_torchrun(folder, after=updates(folder) + 1)
    statuses, errors = stop(folder, 2, updates(folder) + 15, signal.SIGKILL)
    assert statuses == [2, -signal.SIGKILL] and "Lost contact with another rank" in errors[0]
    with pytest.raises(CribError, match="started with 2 rank"):
        train(tiny(f"steps={2 * LONGER}"), folder, resume=True)
    with ranks.torchrun(longer_args(folder)) as launcher:
        assert announcements(launcher) == [1]
    assert results(folder) == unbroken_on_two_ranks
    seeds = CHECKPOINT.unpack(RunFolder(folder).state)[1]["games/stream"]
    assert len(set(seeds.flat)) == 2 * 32  # no rank repeats another's deals


@pytest.mark.posix
@pytest.mark.slow
def test_two_hosts_with_no_shared_folder_train_as_two_ranks_on_one_do(unbroken_on_two_ranks, tmp_path):
    with (
        ranks.two_hosts() as hosts,
        ranks.torchrun(longer_args(tmp_path / "first"), hosts[0]) as first,
        ranks.torchrun(longer_args(tmp_path / "second"), hosts[1]) as second,
    ):
        assert announcements(first, second) == [1, 0]
    assert results(tmp_path / "first") == unbroken_on_two_ranks
    assert not (tmp_path / "second").exists()
