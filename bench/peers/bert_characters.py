"""Writes examples/tokenizer/bert_characters.inc, by trying every character on Hugging Face's BERT.

Its tokenizer takes three classes of characters from Unicode 8, so that a current table such as
utf8proc's would give other tokens. Run this with a Python that has tokenizers.
"""

import sys
import textwrap
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import tokenizers  # type: ignore[import-not-found]

OUTPUT = Path(__file__).resolve().parents[2] / "examples" / "tokenizer" / "bert_characters.inc"
SURROGATES = range(0xD800, 0xE000)


def table(name: str, holds: Callable[[str], bool]) -> str:
    ranges = []
    codes = range(sys.maxunicode + 1)
    for held, group in groupby(codes, lambda code: code not in SURROGATES and holds(chr(code))):
        if held:
            run = list(group)
            ranges.append(f"{{0x{run[0]:X},0x{run[-1]:X}}},")
    rows = textwrap.fill(" ".join(ranges), 100, initial_indent="  ", subsequent_indent="  ")
    return f"\nconstexpr std::array<Range, {len(ranges)}> {name}{{{{\n{rows}\n}}}};\n"


def main() -> None:
    off = {"handle_chinese_chars": False, "lowercase": False}
    clean = tokenizers.normalizers.BertNormalizer(clean_text=True, strip_accents=False, **off)
    strip = tokenizers.normalizers.BertNormalizer(clean_text=False, strip_accents=True, **off)
    split = tokenizers.pre_tokenizers.BertPreTokenizer()
    OUTPUT.write_text(
        f"// Written by bench/peers/bert_characters.py, from tokenizers {tokenizers.__version__}.\n"
        "// clang-format off\n"
        + table("bert_controls", lambda c: not clean.normalize_str(c))
        + table("bert_accents", lambda c: not strip.normalize_str(c))
        + table("bert_punctuation", lambda c: len(split.pre_tokenize_str(f"a{c}a")) == 3),
        encoding="ascii",
    )


if __name__ == "__main__":
    main()
