"""`sentences`, with the breaks that `java.text.BreakIterator` finds."""

import functools
from typing import Any

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import in_python
from pyspk.sql.logical.expressions import Expr

SPACE, CLOSING = r"[\t\r\f\n\u2028\p{Zs}]", r"""\p{Pe}\p{Pf}"'"""
PERIOD, STOP = r".\uff0e", r"!?\u3002\uff01\uff1f"
OPENING = rf"""(?:["']|[^\p{{L}}\p{{N}}\s,{CLOSING}{PERIOD}{STOP}])"""
SENTENCE_END = "|".join(
    [
        rf"[{STOP}][{STOP}{PERIOD}{CLOSING}]*{SPACE}*\u2029?",
        rf"[{PERIOD}][{PERIOD}{CLOSING}]*+(?:{SPACE}{{2,}}+|{SPACE}(?=[\p{{L}}--\p{{Ll}}])|{SPACE}*(?={OPENING}+\p{{L}}))",
        rf"[\u0964\u0965]{SPACE}*",
        r"\u2029",
    ]
)
KANJI, KATAKANA, HIRAGANA = (
    r"\u3005\u4e00-\u9fa5\uf900-\ufa2d",
    r"\u30a1-\u30fa\u30fd\u30fe",
    r"\u3041-\u3094\u309d\u309e",
)
KANA_MARKS = r"\u3099-\u309c\u30fb\u30fc"
LETTERS = rf"(?:[\p{{L}}\p{{Mc}}--[{KANJI}{KATAKANA}{HIRAGANA}{KANA_MARKS}]][\p{{Mn}}\p{{Me}}\p{{Cf}}]*)+"
DIGITS = r"(?:\p{N}[\p{Mn}\p{Me}\p{Cf}]*)+"
WORD = rf"""{LETTERS}(?:[\p{{Pd}}\p{{Pc}}\u2027"'.]{LETTERS})*[\u0964\u0965]?"""
NUMBER = rf"""{DIGITS}(?:["',\u066b.]{DIGITS})*"""
MIXED = rf"(?:{NUMBER}{WORD})*(?:{NUMBER}[%&\xa2\u066a\u2030\u2031]?)?"
TOKEN = "|".join(
    [
        rf"(?:{WORD}|[\p{{Sc}}#.--\xa2]|(?=\p{{N}})){MIXED}",
        *(f"[{script}]+" for script in (KATAKANA + KANA_MARKS, HIRAGANA + KANA_MARKS, KANJI)),
    ]
)


@functools.cache
def _breakers() -> tuple[Any, Any]:
    import regex

    return regex.compile(rf"(?s).*?(?:{SENTENCE_END})|.+", regex.V1), regex.compile(TOKEN, regex.V1)


def _sentences(text: str, language: str) -> list[list[str]]:
    if language.lower() == "th":
        raise NotSupportedError("sentences in Thai")
    sentence, token = _breakers()
    return [
        [word for word in token.findall(each) if word[0].isalpha() or word[0].isdecimal()]
        for each in sentence.findall(text)
    ]


@function("sentences")
def sentences(b: Binder, string: Expr, language: Any = "", country: Any = "") -> Expr:
    text, language, _ = b.texts(string, language, country)
    to = t.ArrayType(t.ArrayType(t.STRING, False), False)
    return in_python(_sentences, to, text, b.call("coalesce", language, ""), nullable=True)
