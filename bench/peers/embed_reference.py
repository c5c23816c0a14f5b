"""Writes the token ids and embeddings that tests/examples compares `embed` with.

They come from sentence-transformers and its tokenizer, running all-MiniLM-L6-v2 by the same project
(Apache-2.0): https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2

Run it with a Python that has sentence-transformers 6. It downloads the model.
"""

import json
from pathlib import Path

import safetensors.torch
import sentence_transformers  # type: ignore[import-not-found]
import torch
import transformers

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"  # The one that scripts/fetch-model gets.
MAX_TOKENS = 256  # The max_seq_length of the model's folder.
DATA = Path(__file__).resolve().parents[2] / "tests" / "examples" / "data"

# Exactly one full batch.
SHORT_SENTENCES = [
    "a cat sat",
    "a kitten rested",
    "tax law",
    "",
    "Crème brûlée at the Café Müller, s'il vous plaît!",
    "東京は日本の首都です。",
    "I love pizza 🍕 and tacos 🌮🌮",
    "x",
    "The quick brown fox jumps over the lazy dog.",
    "Где находится ближайшая станция метро?",
    "Η Αθήνα είναι πρωτεύουσα της Ελλάδας.",  # noqa: RUF001
    "오늘 날씨가 좋네요",
    "مرحبا بالعالم",
    "नमस्ते दुनिया",
    "Tiếng Việt có nhiều dấu thanh.",
    "Straße, Ångström, İstanbul, œuvre, naïve",
    "Paris is the [MASK] of France. [SEP] It lies on the Seine.",
    "for (int i = 0; i < n; ++i) sum += a[i] * b[i];",
    "https://example.org/search?q=lazy+tensors&page=2",
    "It costs $1,299.99, or €1.199,99 (19% VAT included).",
    "   spaces\tand tabs\nand line breaks\r\n",
    "SHOUTING IN CAPITALS",
    "pneumonoultramicroscopicsilicovolcanoconiosis",
    "?!...",
    "“Curly quotes” — and a dash…",
    "How do I reset my password?",
    "I forgot my login details.",
    "The committee postponed its vote until the auditors had finished.",
    "Photosynthesis turns light, water and carbon dioxide into sugar and oxygen.",
    "She didn't think they'd've come, but they did.",
    "A compiler that sees the whole graph can keep intermediate values in registers, skip the "
    "memory traffic between operators, and choose block sizes that suit the caches of the machine "
    "on which it happens to be running.",
    "The ferry left at dawn. By noon the islands had sunk behind the haze, the gulls had turned "
    "back, and the few passengers who were still on deck had stopped talking. Somebody found a "
    "pack of cards; somebody else slept on a coil of rope. When the harbour lights finally "
    "appeared, an hour later than the timetable promised, nobody seemed in a hurry to stand up.",
]

# These check the tokenizer alone.
AWKWARD_TEXTS = [
    "e\u0301 \u00e9 \u0301 a\u0323\u0308b \u1e69",
    "zero\u200bwidth soft\u00adhyphen \ufeffmark nul\x00l bell\x07s lost\ufffdbyte own\ue000use",
    "a\u00a0b\u2003c\u3000d\u2028e\u2029f\x0bg\x0ch\x85i\x1fj",
    "\u039f\u0394\u039f\u03a3 \u1e9e \u01c5 \u212a\u2126 \ufb01ne \uff21\uff22 x\u00b2 \u00bd",
    "a中b文c \uf900 \U00020000x \U0002b820x \U0002b920x がぱ カタカナ",
    "a$b+c<d=e>f^g`h|i~j a©b a±b a€b ¿qué? «oui» a\u037eb a\u2260b a\u1fefb",
    "[CLS][SEP]a[UNK]b[PAD] [[MASK]] [mask] [MASK [ SEP] [unused0] ##ing [SE\u200bP]",
    "👩\u200d👩\u200d👧 ❤\ufe0f 🇫🇷 ok👍",
    "a" * 100,
    "a" * 101,
    "é" * 100,
    "e\u0301" * 100,
    "unassigned\u0378character",
    "newer\u08d4mark newer\u2e43dash newer\u08e2format re\u166dclassified",
]


def long_sentences(tokenizer: transformers.PreTrainedTokenizerBase) -> list[str]:
    """One sentence that fills the model exactly, and one that must be cut."""
    story = " ".join(SHORT_SENTENCES[-2:])
    full = " ".join([story] * 2)
    full += " on" * (MAX_TOKENS - len(tokenizer(full)["input_ids"]))
    assert len(tokenizer(full)["input_ids"]) == MAX_TOKENS
    return [full, " ".join(["Once more:", *[story] * 5])]


def write_tokens(tokenizer: transformers.PreTrainedTokenizerBase, texts: list[str]) -> None:
    lines = [
        json.dumps({"text": text, "ids": tokenizer(text, verbose=False)["input_ids"]}) + "\n"
        for text in texts
    ]
    (DATA / "tokens.jsonl").write_text("".join(lines), encoding="ascii")


def main() -> None:
    model = sentence_transformers.SentenceTransformer(MODEL, revision=REVISION, device="cpu")
    assert model.max_seq_length == MAX_TOKENS
    sentences = SHORT_SENTENCES + long_sentences(model.tokenizer)

    def embed(texts: list[str]) -> torch.Tensor:
        """Each text runs alone, so that the reference owes nothing to padding or masks."""
        return model.encode(texts, batch_size=1, convert_to_tensor=True)

    # Row i of "embeddings" belongs to line i of the tokens. The others are of the longest sentence.
    write_tokens(model.tokenizer, sentences + AWKWARD_TEXTS)
    results = {"embeddings": embed(sentences)}
    model.max_seq_length = 512
    results["at_512"] = embed(sentences[-1:])
    model.max_seq_length = 48
    model[1].pooling_mode = "cls"
    del model[2]  # Normalize.
    results["cls_at_48"] = embed(sentences[-1:])
    safetensors.torch.save_file(
        results,
        DATA / "embeddings.safetensors",
        metadata={
            "source": f"{MODEL} (Apache-2.0) at {REVISION}, "
            f"torch {torch.__version__}, transformers {transformers.__version__}, "
            f"sentence-transformers {sentence_transformers.__version__}"
        },
    )


if __name__ == "__main__":
    main()
