"""Another library's matrix products must give the same answers."""

import pytest
import tiny
import torch
from models.oracle import CITIES, PROMPTS, Oracle, assert_same, backend_for, in_order

from auditor.core.queries import Choice
from auditor.models.causal import kernels

CHOICES = [Choice(prompt, CITIES) for prompt in PROMPTS[:3]]

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture
def converted(monkeypatch):
    """On any processor, and for layers of any size. Counts the products that go to oneDNN."""
    calls, own = [], torch.Tensor.to_mkldnn
    monkeypatch.setattr(kernels, "prefers_onednn", lambda: True)
    monkeypatch.setattr(kernels, "_FEWEST_WEIGHTS", 1)
    monkeypatch.setattr(torch.Tensor, "to_mkldnn", lambda x: calls.append(x.shape) or own(x))
    return calls


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_answers_are_those_of_plain_forward_passes(tmp_path, converted, architecture):
    folder = tiny.checkpoint(tmp_path, architecture)
    backend, checkpoint = backend_for(folder)
    with backend.load(checkpoint) as model:
        converted.clear()
        assert_same(in_order(model.answer(CHOICES)), Oracle(folder).answers(CHOICES))
    assert len(converted) > 3 * 4


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_gradients_flow_back_as_they_did(converted, architecture):
    model = tiny.model(architecture, tiny.tokenizer()).requires_grad_(False)
    states = torch.randn(2, 9, 32, generator=torch.Generator().manual_seed(0), requires_grad=True)

    def gradient():
        return torch.autograd.grad(model(inputs_embeds=states).logits.square().mean(), states)[0]

    expected = gradient()
    assert not converted
    kernels.speed_up(model)
    torch.testing.assert_close(gradient(), expected, rtol=1e-3, atol=1e-5)
    assert converted
