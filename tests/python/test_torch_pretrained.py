"""Real checkpoints keep PyTorch's outputs within rounding, and no longer depend on the batch."""

import pytest
from conftest import need, skip_unless_required

torch = need("torch")
transformers = need("transformers")
reproducible = need("reprosum.torch").reproducible

TEXTS = ["Sums depend on their order.", "A longer sentence pads the first one in a batch of two."]


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def load(kind, name, **options):
    try:
        return getattr(transformers, kind).from_pretrained(name, **options)
    except OSError as error:
        skip_unless_required("checkpoints", f"{name} cannot be downloaded: {error}")


def load_model(kind, name):
    with reproducible():
        return load(kind, name, dtype=torch.float32)


def assert_within_rounding(found, wanted):
    assert (found - wanted).abs().max() < 2e-5 * wanted.abs().max()


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_language_model(name):
    model = load_model("AutoModelForCausalLM", name)
    tokenizer = load("AutoTokenizer", name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    alone = tokenizer(TEXTS[0], return_tensors="pt").input_ids
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    positions = (batch.attention_mask.cumsum(1) - 1).clamp_min(0)
    with reproducible():
        logits = model(alone).logits
        padded = model(**batch, position_ids=positions).logits
        decoded = model(alone[:, -1:], past_key_values=model(alone[:, :-1]).past_key_values).logits
    assert torch.equal(padded[:1, -alone.shape[1] :], logits)
    assert torch.equal(decoded, logits[:, -1:])
    assert_within_rounding(logits, model(alone).logits)


def test_a_sentence_encoder():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model, tokenizer = load_model("AutoModel", name), load("AutoTokenizer", name)
    alone, batch = (tokenizer(it, padding=True, return_tensors="pt") for it in (TEXTS[:1], TEXTS))

    def embeddings(inputs):
        mask = inputs.attention_mask[..., None]
        means = (model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
        return torch.nn.functional.normalize(means)

    with reproducible():
        found = embeddings(alone)
        assert torch.equal(embeddings(batch)[:1], found)
    assert_within_rounding(found, embeddings(alone))


def test_an_image_classifier():
    model = load_model("AutoModelForImageClassification", "microsoft/resnet-50")
    with reproducible():
        torch.manual_seed(1)
        images = torch.randn(3, 3, 96, 96)
        logits = model(images[1:2]).logits
        assert torch.equal(model(images).logits[1:2], logits)
    assert_within_rounding(logits, model(images[1:2]).logits)
