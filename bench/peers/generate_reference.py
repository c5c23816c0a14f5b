"""Writes the token ids and logits that tests/examples compares `generate` with.

They come from Hugging Face's tokenizer and from PyTorch, running GPT-2 by OpenAI (MIT licence):
https://huggingface.co/openai-community/gpt2

Run it with a Python that has torch and transformers. It downloads the model, unless it is given the
folder that scripts/fetch-model has filled.
"""

import json
import sys
from pathlib import Path

import torch
import transformers

MODEL = "openai-community/gpt2"
REVISION = "607a30d783dfa663caf39e06633721c8d4cfcd7e"  # The one that scripts/fetch-model gets.
OUTPUT = Path(__file__).resolve().parents[2] / "tests" / "examples" / "generate_reference.jsonl"
NEW_TOKENS = 24
LOGIT_STRIDE = 5000

PROMPTS = [
    "The",
    "Alan Turing theorized that computers would one day become",
    "東京は日本の",
    "def fibonacci(n):\n    if n < 2:\n",
    "The ferry left at dawn. By noon the islands had sunk behind the haze, the gulls had turned "
    "back, and the few passengers who were still on deck had stopped talking. Somebody found a "
    "pack of cards; somebody else slept on a coil of rope. When the harbour lights finally "
    "appeared, an hour later than the timetable promised,",
]

# These check the tokenizer alone.
AWKWARD_TEXTS = [
    "",
    " ",
    "She didn't think they'd've come; I'M sure it's 'so' ''s 'll we\u2019re",
    "  two  spaces   three\n\nlines \n \ttab\r\nend  ",
    "a\u00a0b \u2003c\u3000\u3000d\u2028e\x0bf\x0c g\x85\x85h\x1f\x1fi\u200b\u200bj",
    "It costs $1,299.99 in 2024, x\u00b2 \u00bd \u2167 \u0663\u0664 3rd",
    "Crème brûlée e\u0301 Straße Где 오늘 مرحبا नमस्ते",
    "👩\u200d👩\u200d👧 ❤\ufe0f 🇫🇷 ok👍",
    "nul\x00l soft\u00adhyphen del\x7f \ufeffmark \ufffd \ue000 \u0378",
    "<|endoftext|>a <|endoftext|> b<|endoftext|><|endoftext|> <|endoftext",
    "a" * 101 + " " + "=" * 77 + "0" * 33 + "abab" * 9,
    "for (int i = 0; i < n; ++i) sum += a[i] * b[i];  // https://example.org/?q=1#x",
]


def continuation(model: transformers.PreTrainedModel, ids: list[int]) -> dict[str, object]:
    """Each token comes from a pass over the whole text, so that it owes nothing to a cache."""
    greedy: list[int] = []
    logits = []
    with torch.no_grad():
        for _ in range(NEW_TOKENS):
            output = model(torch.tensor([ids + greedy]), use_cache=False, logits_to_keep=1)
            logits.append(output.logits[0, -1])
            greedy.append(int(logits[-1].argmax()))
    return {"greedy": greedy, "logits": [round(x, 5) for x in logits[-1][::LOGIT_STRIDE].tolist()]}


def main() -> None:
    source = sys.argv[1] if len(sys.argv) > 1 else MODEL
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, revision=REVISION)
    model = transformers.AutoModelForCausalLM.from_pretrained(source, revision=REVISION).eval()

    lines = []
    for text in PROMPTS + AWKWARD_TEXTS:
        ids = tokenizer(text)["input_ids"]
        predicted = continuation(model, ids) if text in PROMPTS else {}
        lines.append(json.dumps({"text": text, "ids": ids} | predicted) + "\n")
    OUTPUT.write_text("".join(lines), encoding="ascii")


if __name__ == "__main__":
    main()
