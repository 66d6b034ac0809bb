"""Small models of four Hugging Face architectures. As a program, it prints their digests."""

import hashlib
import json

import torch
import transformers

from reprosum.torch import reproducible

WORDS = 97
STEPS = 20
_SIZES = {"vocab_size": WORDS, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 40}
_TOKENS = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0, "max_position_embeddings": 64}
ARCHITECTURES = {
    "gpt2": ("GPT2LMHeadModel", {**_SIZES, **_TOKENS}),
    "llama": (
        "LlamaForCausalLM",
        {**_SIZES, **_TOKENS, "intermediate_size": 56, "num_key_value_heads": 2},
    ),
    "bert": ("BertForMaskedLM", {**_SIZES, **_TOKENS, "intermediate_size": 56}),
    "resnet": (
        "ResNetForImageClassification",
        {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1], "num_labels": 5},
    ),
}
# The type of the weights, that of autocast, and the products.
SETTINGS = {
    "float32": (torch.float32, None, "exact"),
    "bfloat16-chained": (torch.bfloat16, None, "chained"),
    "autocast-float16": (torch.float32, torch.float16, "exact"),
}


def build(architecture, device="cpu", dtype=torch.float32, **options):
    """Call it in the mode. The weights are drawn here, so they owe nothing to Transformers."""
    name, sizes = ARCHITECTURES[architecture]
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**sizes, **options)).to(device, dtype)
    torch.manual_seed(1)
    for name, it in sorted(model.named_parameters()):
        torch.nn.init.normal_(it, float(it.ndim == 1 and name.endswith("weight")), 0.1)
    return model


def batch(architecture, device, dtype):
    if architecture == "resnet":
        images = torch.randn(3, 3, 20, 20, device=device, dtype=dtype)
        return {"pixel_values": images, "labels": torch.randint(5, (3,), device=device)}
    tokens = torch.randint(3, WORDS, (3, 11), device=device)
    mask = torch.arange(11, device=device) < torch.tensor([[11], [7], [9]], device=device)
    labels = tokens.masked_fill(~mask, -100)
    return {"input_ids": tokens, "attention_mask": mask.long(), "labels": labels}


def digest(tensors):
    found = hashlib.sha256()
    for it in tensors:
        found.update(it.detach().cpu().flatten().view(torch.uint8).numpy())
    return found.hexdigest()[:16]


def train(architecture, setting, device="cpu"):
    """The losses, and digests of the stages in their order, so that a difference can be traced."""
    dtype, lower, products = SETTINGS[setting]
    digests, losses = {}, []
    with reproducible(products=products):
        model = build(architecture, device, dtype).train()
        inputs = batch(architecture, device, dtype)
        digests["start"] = digest([*model.state_dict().values(), *inputs.values()])
        optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
        if architecture == "resnet":
            optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9, weight_decay=1e-3)
        for step in range(STEPS):
            with torch.autocast(device, lower, enabled=lower is not None):
                output = model(**inputs)
            optimizer.zero_grad()
            output.loss.backward()
            if step == 0:
                digests["outputs"] = digest([output.logits, output.loss])
                digests["gradients"] = digest(it.grad for it in model.parameters())
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            losses.append(output.loss.item())
        digests["weights"] = digest(model.state_dict().values())
    return losses, digests


if __name__ == "__main__":
    found = {f"{a} {s}": train(a, s)[1] for a in ARCHITECTURES for s in SETTINGS}
    print(json.dumps(found, indent=1))
