"""What a run asks of a GPU, checked against stand-ins."""

from contextlib import contextmanager
from types import SimpleNamespace

import torch

from crib_agents.policy.torch_module import torch_seeded
from crib_agents.training.backend import pick_precision
from crib_agents.training.distributed import ProcessGroup


def test_bfloat16_is_chosen_by_the_runs_own_gpu(monkeypatch):
    current = [0]

    @contextmanager
    def on(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", on)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: current[-1] == 1)
    chosen = [pick_precision("auto", torch.device("cuda", index)) for index in (0, 1)]
    assert chosen == [torch.float32, torch.bfloat16]


def test_apples_generator_is_seeded_and_put_back(monkeypatch):
    generator, on_processor = torch.Generator(), torch.Generator
    monkeypatch.setattr(torch.mps, "_get_default_mps_generator", lambda: generator)
    monkeypatch.setattr(torch, "Generator", lambda device: on_processor())
    before = generator.get_state()
    with torch_seeded(7, torch.device("mps")):
        assert generator.initial_seed() == 7
    assert generator.get_state().equal(before)


def test_gradients_on_apples_gpu_are_averaged_on_the_processor(monkeypatch):
    class OnGpu(torch.Tensor):
        def cpu(self):
            return self.as_subclass(torch.Tensor)

    def all_reduce(flat, group):
        assert not isinstance(flat, OnGpu)
        flat[:2] += torch.tensor([3.0, 4.0])

    monkeypatch.setattr(torch.distributed, "all_reduce", all_reduce)
    weight = SimpleNamespace(grad=torch.tensor([1.0, 2.0]).as_subclass(OnGpu))
    ProcessGroup(0, 2).average_gradients([weight])
    assert weight.grad.tolist() == [2, 3]
