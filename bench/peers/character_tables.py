"""Writes examples/tokenizer/character_tables.inc, by trying every character on tokenizers.

Hugging Face's library takes BERT's classes of characters from an older Unicode than utf8proc's, and
those of its patterns from a newer one than PCRE2's. Either would give other tokens.

Run it with Python 3.11, whose Unicode is that of the oldest PCRE2 that we support, and tokenizers.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import tokenizers  # type: ignore[import-not-found]

OUTPUT = Path(__file__).resolve().parents[2] / "examples" / "tokenizer" / "character_tables.inc"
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


def newer(cut: tokenizers.pre_tokenizers.PreTokenizer) -> Callable[[str], bool]:
    """Tells the characters that `cut` isolates, and that have been assigned since Unicode 14."""
    assert unicodedata.unidata_version == "14.0.0"
    return lambda c: unicodedata.category(c) == "Cn" and len(cut.pre_tokenize_str(c + c)) == 2


def category(name: str) -> tokenizers.pre_tokenizers.PreTokenizer:
    return tokenizers.pre_tokenizers.Split(tokenizers.Regex(rf"\p{{{name}}}"), "isolated")


def main() -> None:
    off = {"handle_chinese_chars": False, "lowercase": False}
    clean = tokenizers.normalizers.BertNormalizer(clean_text=True, strip_accents=False, **off)
    strip = tokenizers.normalizers.BertNormalizer(clean_text=False, strip_accents=True, **off)
    split = tokenizers.pre_tokenizers.BertPreTokenizer()
    OUTPUT.write_text(
        "// Written by bench/peers/character_tables.py,"
        f" from tokenizers {tokenizers.__version__}.\n"
        "// clang-format off\n"
        + table("bert_controls", lambda c: not clean.normalize_str(c))
        + table("bert_accents", lambda c: not strip.normalize_str(c))
        + table("bert_punctuation", lambda c: len(split.pre_tokenize_str(f"a{c}a")) == 3)
        + table("newer_letters", newer(category("L")))
        + table("newer_numbers", newer(category("N")))
        + table("newer_digits", newer(tokenizers.pre_tokenizers.Digits(individual_digits=True))),
        encoding="ascii",
    )


if __name__ == "__main__":
    main()
