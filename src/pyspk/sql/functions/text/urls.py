"""URLs, as `java.net.URI` and the codecs of web forms take them."""

import functools
import ipaddress
import re
import unicodedata
from urllib.parse import unquote_plus

from pyspk.errors import IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.codecs.regex import matching
from pyspk.sql.functions.registry import Binder, function, template
from pyspk.sql.functions.text.regex import matched_group
from pyspk.sql.logical.builders import call, in_python, literal
from pyspk.sql.logical.expressions import Expr, Literal

SCHEME = "[a-zA-Z][a-zA-Z0-9+.-]*"
LABEL = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
LAST_LABEL = "[a-zA-Z](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
OCTET = "0*(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
HOST = rf"(?:{LABEL}\.)+{LAST_LABEL}\.?|{LABEL}\.?|(?:{OCTET}\.){{3}}{OCTET}"
BEYOND_ASCII = "\x80-\U0010ffff"


def _run_of(characters: str) -> str:
    return f"(?:[a-zA-Z0-9_!~*'().;:&=+$,{characters}-]|%[0-9a-fA-F]{{2}})*"


# What nearly all URLs are like. Each part is a group, and those that may be missing come with their first character.
PLAIN_URL = (
    rf"^({SCHEME})://(((?:{LABEL}\.)*{LAST_LABEL})(?::[0-9]{{1,5}})?)"
    rf"(((?:/{_run_of('@/')})?)(\?{_run_of('@/?')})?)(#{_run_of('@/?')})?\z"
)
PLAIN_PARTS = {"PROTOCOL": 1, "AUTHORITY": 2, "HOST": 3, "FILE": 4, "PATH": 5, "QUERY": 6, "REF": 7}


@functools.cache
def _grammar() -> tuple[re.Pattern[str], re.Pattern[str]]:
    anything, path = _run_of(rf"@/?\[\]{BEYOND_ASCII}"), _run_of(f"@/{BEYOND_ASCII}")
    opaque = f"(?P<opaque>{SCHEME}):(?![/#]|$){anything}"
    start = f"(?P<PROTOCOL>{SCHEME}):(?=/)|(?![^/?#]*:)"
    authority = "//(?!$)(?P<AUTHORITY>[^/?#]++)?+|(?!//)"
    hierarchical = rf"(?:{start})(?:{authority})(?P<FILE>(?P<PATH>{path})(?:\?(?P<QUERY>{anything}))?)"
    server = rf"(?:(?P<USERINFO>{_run_of(BEYOND_ASCII)})@)?(?P<HOST>{HOST}|\[[^\]]+\])(?::(?P<port>[0-9]*))?"
    return re.compile(f"(?:{opaque}|{hierarchical})(?:#(?P<REF>{anything}))?"), re.compile(server)


def _is_ipv6(host: str) -> bool:
    try:
        return bool(ipaddress.IPv6Address(host[1:-1]).version)
    except ValueError:
        return False


def _parts(url: str) -> dict[str, str | None] | None:
    whole, server = _grammar()
    if not url.isascii() and any(unicodedata.category(each) in ("Cc", "Zs", "Zl", "Zp") for each in url):
        return None
    if not (match := whole.fullmatch(url)):
        return None
    parts = match.groupdict() | {"PROTOCOL": match["PROTOCOL"] or match["opaque"]}
    if not (authority := match["AUTHORITY"]):
        return parts
    found = server.fullmatch(authority)
    if found and float(found["port"] or 0) < 2**31 and (found["HOST"][0] != "[" or _is_ipv6(found["HOST"])):
        return parts | found.groupdict()
    return parts if re.fullmatch(_run_of(f"@{BEYOND_ASCII}"), authority) else None  # it then has no host


def _part(is_strict: bool, url: str, name: str, key: str | None = None) -> str | None:
    if key is not None and name != "QUERY":
        return None
    if (parts := _parts(url)) is None:
        if is_strict:
            raise IllegalArgumentException.of(
                "INVALID_URL", f"{url!r:.300} is no URL. try_parse_url gives null instead."
            )
        return None
    part = parts.get(name) if name.isupper() else None
    if key is None or part is None:
        return part
    pattern = f"(&|^){key}=([^&]*)"  # Spark does not quote the key
    return matching.extract(part, pattern, 2) if matching.matches(part, pattern) else None


def _plain_part(url: Expr, name: str, key: Expr | None) -> Expr | None:
    if name not in PLAIN_PARTS:
        return None
    part = matched_group(url, literal(PLAIN_URL), PLAIN_PARTS[name])
    if name in ("QUERY", "REF"):
        part = call("substring(nullif({0}, ''), 2)", t.STRING, part)
    if key is None:
        return part
    if name != "QUERY" or not isinstance(key, Literal) or not re.fullmatch(r"[\w-]+", key.value or ""):
        return None
    template = "substring(nullif(regexp_extract({0}, {1}, 1), ''), 2)"
    return call(template, t.STRING, part, literal(f"(?:&|^){key.value}(=[^&]*)"))


def _register_parse_url(name: str, tries: bool) -> None:
    @function(name)
    def parse_url(b: Binder, url: Expr, partToExtract: Expr, key: Expr | None = None) -> Expr:
        url, part, *keys = b.texts(url, partToExtract, *filter(None, [key]))
        exact = in_python(functools.partial(_part, b.ansi and not tries), t.STRING, url, part, *keys, nullable=True)
        if not isinstance(part, Literal) or not (quick := _plain_part(url, part.value, keys[0] if keys else None)):
            return exact
        scheme = matched_group(url, literal(PLAIN_URL), PLAIN_PARTS["PROTOCOL"])
        return call("CASE WHEN {0} <> '' THEN {1} ELSE {2} END", t.STRING, scheme, quick, exact)


def _decoded(tries: bool, text: str) -> str | None:
    text = re.sub(r"%(?:\+(?=[0-9a-fA-F])|-(?=0))", "%0", text)  # Java lets the number have a sign
    if not re.search("%(?![0-9a-fA-F]{2})", text):
        return unquote_plus(text)
    if tries:
        return None
    raise IllegalArgumentException.of(
        "CANNOT_DECODE_URL", f"A % in {text!r:.300} lacks its two hex digits. try_url_decode gives null instead."
    )


def _register_url_decode(name: str, tries: bool) -> None:
    @function(name)
    def url_decode(b: Binder, str: Expr) -> Expr:
        [text] = b.texts(str)
        exact = in_python(functools.partial(_decoded, tries), t.STRING, text, nullable=True)
        is_ascii = "regexp_full_match({0}, '(?:[^%]|%[0-7][0-9a-fA-F])*')"
        return call(
            f"CASE WHEN {is_ascii} THEN url_decode(replace({{0}}, '+', ' ')) ELSE {{1}} END", t.STRING, text, exact
        )


_register_parse_url("parse_url", tries=False)
_register_parse_url("try_parse_url", tries=True)
_register_url_decode("url_decode", tries=False)
_register_url_decode("try_url_decode", tries=True)
template(
    "url_encode(str)",
    [t.STRING],
    t.STRING,
    "replace(replace(replace(url_encode({0}), '%20', '+'), '%2A', '*'), '~', '%7E')",
    nullable=True,
)
