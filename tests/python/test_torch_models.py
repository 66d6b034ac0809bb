"""The mode's promise, for whole models."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import need

torch = need("torch")
mode = need("reprosum.torch")
need("transformers")
models = need("torch_models")

# `python torch_models.py` writes them. They hold for every device and version of PyTorch.
DIGESTS = json.loads(Path(__file__).with_name("torch_digests.json").read_text())
ROOT = Path(__file__).resolve().parents[2]


def assert_same_bits(found, wanted):
    assert found.isfinite().all()
    assert (found.shape, models.digest([found])) == (wanted.shape, models.digest([wanted]))


@pytest.fixture(params=models.SETTINGS)
def dtype(request, tensors):
    """Runs the test in the mode, with one of the settings and no gradients."""
    dtype, lower, products = models.SETTINGS[request.param]
    autocast = torch.autocast(tensors.kind, lower, enabled=lower is not None)
    with mode.reproducible(products=products), autocast, torch.no_grad():
        yield dtype


@pytest.mark.parametrize("setting", models.SETTINGS)
@pytest.mark.parametrize("architecture", models.ARCHITECTURES)
def test_training_gives_the_known_weights(tensors, architecture, setting):
    losses, digests = models.train(architecture, setting, tensors.kind)
    assert losses[-1] < 0.8 * losses[0]
    assert digests == DIGESTS[f"{architecture} {setting}"]


def test_training_depends_on_neither_instruction_set_nor_threads():
    environment = {**os.environ, "ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": "3"}
    environment["OMP_WAIT_POLICY"] = "passive"
    output = subprocess.check_output([sys.executable, "-B", models.__file__], env=environment)
    assert json.loads(output) == DIGESTS


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("architecture", ["gpt2", "llama", "bert"])
def test_a_text_depends_on_neither_batch_nor_padding(tensors, dtype, architecture, attention):
    model = models.build(architecture, tensors.kind, dtype, attn_implementation=attention).eval()
    tokens = torch.randint(3, models.WORDS, (5, 40), device=tensors.kind)
    for start in 0, 7, 21:
        text = slice(start, start + 19)
        mask = torch.ones_like(tokens)
        mask[2] = 0
        mask[2, text] = 1
        positions = (mask.cumsum(1) - 1).clamp_min(0)
        padded = model(tokens, attention_mask=mask, position_ids=positions).logits
        assert_same_bits(padded[2, text], model(tokens[2:3, text]).logits[0])


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_decoding_has_the_bits_of_a_prompt(tensors, dtype, architecture, attention):
    model = models.build(architecture, tensors.kind, dtype, attn_implementation=attention).eval()
    tokens = torch.randint(3, models.WORDS, (2, 24), device=tensors.kind)
    cache, logits = None, []
    for part in tokens.split([15, 1, 1, 6, 1], 1):
        output = model(part, past_key_values=cache, use_cache=True)
        cache = output.past_key_values
        logits.append(output.logits)
    with torch.enable_grad():
        assert_same_bits(torch.cat(logits, 1), model(tokens).logits)


def test_an_image_depends_on_neither_batch_nor_memory_format(tensors, dtype):
    model = models.build("resnet", tensors.kind, dtype).eval()
    images = torch.randn(5, 3, 21, 18, device=tensors.kind, dtype=dtype)
    together = model(images.contiguous(memory_format=torch.channels_last)).logits
    assert_same_bits(together[3:4], model(images[3:4]).logits)


def test_sampled_text_is_that_of_the_cpu(tensors):
    def sampled(device, **options):
        with mode.reproducible():
            model = models.build("llama", device).eval()
            prompt = torch.tensor([[5, 6, 7]], device=device)
            settings = {"do_sample": True, "top_k": 20, "top_p": 0.9, "temperature": 0.7}
            return model.generate(prompt, min_new_tokens=9, max_new_tokens=9, **settings, **options)

    wanted = sampled("cpu", use_cache=False).tolist()
    assert len(set(wanted[0])) > 6
    assert sampled(tensors.kind).tolist() == wanted


def test_the_example_prints_the_digest_in_the_manual(tensors, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train_gpt.py", "--device", tensors.kind])
    try:
        runpy.run_path(str(ROOT / "examples/train_gpt.py"), run_name="__main__")
    finally:
        mode.disable()
    printed = capsys.readouterr().out
    assert "digest" in printed
    assert printed in (ROOT / "docs/torch.md").read_text()
