"""Running `crib` as several ranks: forked, under torchrun, or on two hosts that are network namespaces."""

import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
ADDRESSES = ("192.0.2.1", "192.0.2.2")  # of the two hosts, which can reach nothing but each other


class Host(NamedTuple):
    number: int
    namespace: str


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@contextmanager
def started(args, size, program=None):
    """Start the ranks as torchrun would, on loopback. Forking spares each the seconds of importing torch.

    Each calls `program(args)`, which is by default `crib`.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["crib_agents.training.start", "torch._dynamo", "pytest"])
    shared = {"WORLD_SIZE": str(size), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()} | LOOPBACK
    with TemporaryDirectory() as logs, ExitStack() as stack:
        processes = []
        for rank in range(size):
            log = f"{logs}/{rank}"
            env = shared | {"RANK": str(rank)}
            process = context.Process(target=_rank, args=(program, args, env, log), name=log)
            process.start()
            stack.callback(process.kill)
            processes.append(process)
        yield processes


def _rank(program, args, env, log):
    from crib_agents.cli import main

    os.environ.update(env)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
    (program or main)(args)


def save_gradient_steps(args):
    """A program for each rank: train, and note how many gradient steps each update took."""
    import crib_agents

    (folder, config, changes), steps = args, []

    def note(update):
        steps.append(update.figures["train/gradient_steps"])
        (folder / "steps.json").write_text(str(steps))

    crib_agents.train(config, folder / "run", set=changes, progress=False, callback=note)


def save_three_updates_of_tables(folder):
    """A program for each rank."""
    import numpy as np
    import torch
    from runs import tiny

    from crib_agents.training.distributed import join_ranks
    from crib_agents.training.every_move import EveryMoveLearner

    config = tiny("signal.kind=every_move", "network.kind=tables", "opponents={self: 1}", "env.board=learned")
    with join_ranks(torch.device("cpu")) as group:
        learner = EveryMoveLearner(config, {}, group, torch.device("cpu"))
        for _ in range(3):
            learner.update()
        np.savez(folder / str(group.rank), streams=learner.games.slots["stream"], **learner.layers.export())


def finish(processes):
    """Wait for ranks that were `started`. Returns each one's status, and each one's errors."""
    for process in processes:
        process.join(120)
    return [p.exitcode for p in processes], [Path(p.name).read_text() for p in processes]


@contextmanager
def torchrun(args, host=None, program=("-m", "crib_agents")):
    """Two ranks here, or one of two on `host`."""
    launcher = [sys.executable, "-m", "torch.distributed.run"]
    if host is None:
        launcher += ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    else:
        launcher = ["ip", "netns", "exec", host.namespace, *launcher, f"--master-addr={ADDRESSES[0]}"]
        launcher += ["--nnodes=2", f"--node-rank={host.number}", "--nproc-per-node=1"]
    command = [*launcher, *program, *args]
    env = os.environ | (LOOPBACK if host is None else {"GLOO_SOCKET_IFNAME": "eth0"})
    with subprocess.Popen(command, env=env, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def two_hosts():
    """Two new network namespaces, joined by one cable. Where they cannot be made, the test is skipped."""

    def ip(words):
        subprocess.run(["ip", *words.split()], check=True, capture_output=True, text=True)

    hosts = [Host(number, f"crib-test-{secrets.token_hex(4)}") for number in range(2)]
    with ExitStack() as stack:
        try:
            for host in hosts:
                ip(f"netns add {host.namespace}")
                stack.callback(ip, f"netns delete {host.namespace}")
            ip(f"-n {hosts[0].namespace} link add eth0 type veth peer name eth0 netns {hosts[1].namespace}")
            for host, address in zip(hosts, ADDRESSES, strict=True):
                for words in (f"address add {address}/30 dev eth0", "link set eth0 up", "link set lo up"):
                    ip(f"-n {host.namespace} {words}")
                ip(f"netns exec {host.namespace} true")
        except (OSError, subprocess.CalledProcessError) as error:
            reason = getattr(error, "stderr", error)
            pytest.skip(f"Network namespaces need Linux, iproute2 and root: {reason}")
        yield hosts
