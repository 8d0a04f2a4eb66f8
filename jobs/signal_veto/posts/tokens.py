"""A line of a post, cut into numbers, symbols and words."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from signal_veto.posts.vocabulary import kind_of


class Token(NamedTuple):
    kind: str
    text: str


_N = r"\d{1,9}(?:[.,]\d{1,4})?"
_END = r"(?![^\W\d_])"
_TOKEN = re.compile(
    rf"""
    (?=[\w#$().:✅✔☑🎯🛑⛔❌])(?:
      (?P<link>https?://\S+|t\.me/\S+)
    | (?P<pair>(?<!\w)[#$]?[a-z0-9]{{1,20}}?
        (?:\ ?/\ ?(?:usd[tc]?|busd|fdusd|btc|eth)|[-_](?:usd[tc]?|btc)|usd[tc]|(?<=[a-z]{{3}})usd)
        (?::usd[tc]|\.p|[-_]?perp|-swap)?(?!\w))
    | (?=[\d(])(?:
        (?P<percent>{_N}\ ?(?:%|процент\w*|percent))
      | (?P<times>(?:\d{{1,3}}[-–])?{_N}(?:\ ?[xх](?!\w)|-?кратн\w*))
      | (?P<ratio>\d{{1,2}}:{_N}(?::\d\d)?(?![\d.,]\d))
      | (?P<noise>\d{{1,2}}\.\d\d\.(?:\d\d){{1,2}}(?![\d.]) | \d{{1,2}}/\d\d/\d{{4}} | \d{{4}}-\d\d-\d\d | \(\d/\d\)
          | \d{{1,2}}(?:st|nd|rd|th|[йя]|-[а-я]+|-(?:phase|step|part|stage)){_END}
          | {_N}(?:[hdmwrчдм]|\ ?(?:rr|hrs?|hours?|days?|weeks?|mins?|minutes?|мин\w*|час\w*|дн\w+))(?!\w)
          | \d{{1,4}}\ ?(?:h|pips?|e?ma|sma|пункт\w*|пипс\w*|свеч\w*)(?!\w) | \d\ (?:orders|parts|ордера|части)(?!\w)
          | \d{{1,2}}-\d{{1,2}}\ (?:hours|days|weeks|час\w+|дн\w+|недел\w+))
      | (?P<number>(?>\d{{1,3}}(?:\ \d{{3}}){{1,3}}(?!\d)|\d+)(?:[.,]\d+)*+(?:[kк](?!\w))?
          (?=usd|tp|sl|stop|targ|{_END}) | \d++(?:[.,]\d+)++)  # 0.5Boom, but not 1INCH
      )
    | (?P<number_>(?<![\w.])\.\d++(?![%.]))
    | (?P<times_>[xх]\ ?\d{{1,3}}(?:[.,]\d)?(?:[-–]\d{{1,3}}(?![\d.,%]))?(?![\w.,]\d|[^\W\d]))
    | (?P<noise_>\#\d+(?!\w) | r/?r\ ?\d[-:]{_N} | [hdmw]\d{{1,2}}(?!\w))
    | \#?(?:
        (?P<filler>(?:short|mid|long)(?:[-/\ ]{{1,3}}(?:short|mid|long))?[-\ ]?term|term:?\ (?:short|long))
      | (?P<entry>(?:entry|buy)[-\ ]targets?|get\ in|(?:buy|sell)\ stop(?![-\ ]?loss))
      | (?P<stop>stop[-\ ]targets?|st\w\w?[-\ ]?loss|s[/.]l|стоп[-\ ]лосс?
          |отмена\ (?:сценария|идеи|сетапа)|ограничени\w\ убытк\w+|[🛑⛔❌](?=\W{{0,5}}\d)(?<=^.))
      | (?P<target>(?:take|target)[-\ ]profits?|sell\ (?:targets?|orders?)
          |(?:profit|exit)\ (?:zone|target|level|point)s?|book\ profits?|looking\ for|t[/.]p|тейк[-\ ]профиты?
          |фикс\w+\ прибыл[иь])
      | (?P<aside>trailing[-\ ]stop(?:[-\ ]?loss)?|трейлинг[-\ ]стоп|r[/:]r)
      ){_END}
    | (?P<tag>(?<!\w)[#$](?=\d*[a-z])(?!\d+k\b)[a-z0-9]+(?!\w))
    | (?P<word>[#]?\d*+[^\W\d_]+(?:_\w*)?)(?P<suffix>\d{{1,2}}(?![\dxх]|[.,]\d))?
    | (?P<colon>:) | (?P<bracket>[()]) | (?P<tick>[✅✔☑]) | (?P<cue>🎯)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_SUBSCRIPT = re.compile("[₀-₉]")
_LIST_SIGNS = re.compile(r"\d\ufe0f?\u20e3|[①-⓿❶-➓¹²³⁴-⁹]")
# "2)", "3. " and the 4 of "Target 4:"; and @handles.
_MARKS = re.compile(
    r"""@[a-zA-Z]\w+ | _{2,} | (?<=[\dx])_(?=\d+[.,x])
      | ^\W{0,9}\d{1,2}(?:\ ?\)|[.:](?=\W+\w)) | (?<=[\s:,])\d{1,2}\)(?=\W{0,5}\d)
      | (?:(?<=tp|тп)|(?<=target|profit|таргет|профит)|(?<=entry)|(?<=тейк|цель|вход))\ ?\#?\d{1,2}(?=\ ?:)""",
    re.VERBOSE | re.IGNORECASE,
)
_MIXED_SCRIPT = re.compile(r"\b(?=\w{0,20}[а-яё])[a-zа-яё]+", re.IGNORECASE)
_TO_CYRILLIC = str.maketrans("aceopxyACEOPXKTMHBёЁэЭ", "асеорхуАСЕОРХКТМНВеЕеЕ")
_TAGGED_KEYWORDS = {"entry", "target", "stop", "leverage", "long", "short", "buy", "sell", "result", "update"}
_DIGITS_TO_ONE = bytes.maketrans(b"0123456789", b"1111111111")


def tokens_of(line: str) -> list[Token]:
    if not line.isascii():
        line = _SUBSCRIPT.sub(".0.", line)  # 0.0₅8 counts zeros; it is made unreadable rather than misread
        line = (
            unicodedata.normalize("NFKC", _LIST_SIGNS.sub(" ", line.replace("№", "#")))
            .replace("×", "x")
            .replace("✖", "x")
        )
    line = " ".join(line.split())
    # A channel repeats its lines with other numbers, so each is worked out once, with every digit made a 1.
    shape = line.encode(errors="replace").translate(_DIGITS_TO_ONE)
    return [Token(kind, line[start:end]) for kind, start, end in _spans(shape)]


@lru_cache(maxsize=4096)
def _spans(shape: bytes) -> list[tuple[str, int, int]]:
    line = _MARKS.sub(lambda mark: " " * len(mark[0]), shape.decode())
    line = _MIXED_SCRIPT.sub(lambda word: word[0].translate(_TO_CYRILLIC), line)
    spans = []
    for match in _TOKEN.finditer(line):
        kind, text, (start, end) = (match.lastgroup or "").rstrip("_"), match[0], match.span()
        if kind in ("word", "suffix"):
            kind = kind_of(match["word"].lstrip("#")) or "word"
            if kind not in ("word", "target") and len(match["suffix"] or "") > 1:  # SL95, unlike TP10
                spans.append((kind, *match.span("word")))
                kind, start = "number", match.start("suffix")
        elif kind == "tag" and text[0] == "#":
            known = kind_of(text[1:].rstrip("1")) if len(text) > 2 else None
            kind = known if known in _TAGGED_KEYWORDS else "tag"  # #LONG, unlike #NEAR
        elif kind == "pair" and re.fullmatch(r"\$?11+usd[tc]", text, re.IGNORECASE):
            kind, start, end = "number", start + text.count("$"), end - 4
        if kind not in ("link", "noise"):
            spans.append((kind, start, end))
    return spans
