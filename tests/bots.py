"""Bots for the tests. The program `bots.py FAULT [AFTER [PID_FILE]]` fails after AFTER requests."""

import json
import os
import subprocess
import sys
import time


def spec(*args):
    """The agent that runs this file."""
    import shlex

    return "cmd:" + shlex.join([sys.executable, "-S", __file__, *map(str, args)])


def running(pid_file):
    """Which of the processes that wrote to `pid_file` still run, once they have had a moment to die."""
    pids = pid_file.read_text().split()
    assert pids
    for _ in range(100):
        alive = [pid for pid in pids if _runs(int(pid))]
        if not alive:
            break
        time.sleep(0.1)
    return alive


def _runs(pid):
    """A zombie does not. In a container, nothing may ever reap it."""
    try:
        os.kill(pid, 0)
        if sys.platform != "linux":
            return True
        with open(f"/proc/{pid}/stat") as stat:
            return ") Z " not in stat.read()
    except (ProcessLookupError, FileNotFoundError):
        return False


class Lowest:
    """The moves of the program, from Python."""

    def discard(self, view):
        return view.hand[:2]

    def play(self, view):
        return view.legal[0]


class Chatty(Lowest):
    def play(self, view):
        print("thinking")
        return super().play(view)


class Faulty(Lowest):
    def play(self, view):
        return self.fail(view) if view.my_score > 30 and view.count == 10 else super().play(view)


class Raises(Faulty):
    def fail(self, view):
        raise KeyError("oops")


class Exits(Faulty):
    def fail(self, view):
        sys.exit(0)


class Hangs(Faulty):
    def fail(self, view):
        time.sleep(600)


class Cheats(Faulty):
    def fail(self, view):
        return view.starter


class KillsPython(Faulty):
    def fail(self, view):
        os._exit(7)


def answer(request):
    return {"cards": request["hand"][:2]} if request["op"] == "discard" else {"card": request["legal"][0]}


def misbehave(fault, request):
    if fault == "crash":
        raise RuntimeError("out of cheese")
    if fault == "hang":
        time.sleep(600)
    if fault == "close":
        os.close(1)
        time.sleep(600)
    while fault in ("flood", "blanks", "errors"):
        os.write(2 if fault == "errors" else 1, (b"\n" if fault == "blanks" else b"x") * 4096)
    if fault == "illegal":
        absent = [suit + "2" for suit in "CDHS"] + [suit + "3" for suit in "CDHS"]
        absent = [card for card in absent if card[::-1] not in request["hand"]]
        print(json.dumps({"cards": absent[:2], "card": absent[0]}))
    if fault == "prose":
        print("Thinking...\x1b[2J")
    if fault == "twice":
        print(f"{json.dumps(answer(request))}\n" * 2, end="")
    if fault == "noisy":  # all of this is allowed
        print("x" * 1000, file=sys.stderr)
        print("\n" + json.dumps({**answer(request), "comment": "hi"}).lower(), end="\r\n")


def main(fault="none", after="0", pid_file=None):
    if pid_file:
        pipe = subprocess.DEVNULL if fault == "close" else None  # otherwise it holds the bot's output open
        helper = subprocess.Popen(["sleep", "600"], stdout=pipe)
        with open(pid_file, "a") as file:
            print(os.getpid(), helper.pid, file=file)
    for number, line in enumerate(sys.stdin):
        if fault != "none" and number >= int(after):
            misbehave(fault, json.loads(line))
        else:
            print(json.dumps(answer(json.loads(line))))
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
