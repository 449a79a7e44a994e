"""Make .venv and install the project in it, without downloading a torch that is not needed.

python scripts/install.py [--torch-index URL] [--isolated] [--venv FOLDER] [EXTRA ...]

It needs only the standard library, and runs where there is no make. See docs/start.md.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST_PYTHON, NEWEST_PYTHON, OLDEST_TORCH = (3, 11), (3, 14), (2, 8)  # as in pyproject.toml

_FIND_TORCH = (
    "import importlib.metadata as m; d = m.distribution('torch'); print(d.version, d.locate_file(''))"
)
_FIND_PACKAGES = "import sysconfig; print(sysconfig.get_path('purelib'))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "extras",
        nargs="*",
        default=["dev"],
        metavar="EXTRA",
        help="dev (the default), onnx, openspiel, or ''",
    )
    parser.add_argument(
        "--torch-index", default="", metavar="URL", help="where to get torch, if there is none"
    )
    parser.add_argument("--isolated", action="store_true", help="do not use a torch that this Python has")
    parser.add_argument("--venv", default=".venv", metavar="FOLDER", help="another folder than .venv")
    args = parser.parse_args()
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        parser.error("Python 3.11 to 3.14 is needed. Name one, as in: make PYTHON=python3.12 setup")
    try:
        install(ROOT / args.venv, args.extras, args.torch_index, args.isolated)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # it has said why


def install(venv: Path, extras: list[str], torch_index: str = "", isolated: bool = False) -> None:
    programs = venv / ("Scripts" if os.name == "nt" else "bin")
    python = str(programs / "python")
    if not any(programs.glob("pip*")):
        run(sys.executable, "-m", "venv", str(venv))
    if not (isolated or torch_index or torch_folder(python)) and (folder := torch_folder(sys.executable)):
        print(f"Using the torch in {folder}")
        Path(ask(python, _FIND_PACKAGES), "torch-from-outside.pth").write_text(f"{folder}\n")
    pip = [python, "-m", "pip", "install"]
    if not torch_folder(python):  # the pin would replace any other torch
        pip += ["--constraint", str(ROOT / "constraints.txt")]
        if torch_index:
            run(*pip, "--index-url", torch_index, "torch")
    run(*pip, "--editable", f"{ROOT}[{','.join(extras)}]" if any(extras) else str(ROOT))


def torch_folder(python: str) -> str | None:
    """The folder of packages in which `python` finds a torch that is new enough."""
    found = re.fullmatch(r"(\d+)\.(\d+)\S* (.+)", ask(python, _FIND_TORCH))
    return found[3] if found and (int(found[1]), int(found[2])) >= OLDEST_TORCH else None


def ask(python: str, code: str) -> str:
    return subprocess.run([python, "-c", code], capture_output=True, text=True).stdout.strip()


def run(*command: str) -> None:
    print(*command, flush=True)
    subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
