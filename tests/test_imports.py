"""Imports point one way: down the layers that docs/architecture.md draws."""

import ast
from graphlib import TopologicalSorter
from importlib.util import find_spec
from pathlib import Path

import pytest

# From the top. A package's own name stands for its modules that are in no other layer.
LAYERS = [
    ("crib_agents.__main__",),
    ("crib_agents.cli",),
    ("crib_agents.ui",),
    ("crib_agents",),
    ("crib_agents.analysis", "crib_agents.benchmarking", "crib_agents.sweeps"),
    ("crib_agents.training",),
    ("crib_agents.exploiter", "crib_agents.exporter"),
    ("crib_agents.arena",),
    ("crib_agents.players",),
    ("crib_agents.solver",),
    ("crib_agents.policy",),
    ("crib_agents.rollouts", "crib_agents.process"),
    ("crib_env.__init__",),
    ("crib_env.openspiel",),
    ("crib_env.envs",),
    ("crib_env",),
    ("crib_env.encoders",),
    ("crib_env.statistics",),
    ("crib_env.core",),
    ("crib_env.jit",),
    ("crib_env.errors", "crib_env.files"),
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def layer(module):
    return max((name for name in DEPTHS if f"{module}.".startswith(f"{name}.")), key=len, default=None)


def imports():
    """Every (importer, imported) in both packages, those inside functions too."""
    for package in ("crib_env", "crib_agents"):
        folder = Path(find_spec(package).origin).parent
        for file in folder.rglob("*.py"):
            module = ".".join(file.relative_to(folder.parent).with_suffix("").parts)
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.ImportFrom):
                    assert not node.level, f"Imports are written in full: {file}"
                    yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)
                elif isinstance(node, ast.Import):
                    yield from ((module, alias.name) for alias in node.names)


@pytest.mark.slow
def test_no_module_imports_from_a_layer_above_its_own():
    ours = [(importer, imported) for importer, imported in imports() if layer(imported)]
    assert ("crib_env.core.engine", "crib_env.core.deck.pips") in ours
    assert [(a, b) for a, b in ours if DEPTHS[layer(a)] > DEPTHS[layer(b)]] == []


def test_no_modules_import_each_other_in_a_circle():
    edges = [(importer.removesuffix(".__init__"), imported) for importer, imported in imports()]
    needs = {importer: set() for importer, _ in edges}
    for importer, imported in edges:  # what is imported is a module, or a name in one
        needs[importer] |= {imported if imported in needs else imported.rpartition(".")[0]} - {importer}
    assert "crib_env.core.deck" in needs["crib_env.core.engine"]
    TopologicalSorter(needs).prepare()  # its CycleError names the modules


def test_few_modules_import_what_only_stored_policies_need():
    legacy = "crib_agents.policy.legacy"
    users = {a for a, b in imports() if b.startswith(legacy) and not a.startswith(legacy)}
    allowed = ("policy.file", "exporter.legacy", "exporter.policies")
    assert users == {f"crib_agents.{name}" for name in allowed}
