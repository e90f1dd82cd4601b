"""Who acts on whom in a Bluesky record, after the app.bsky lexicons.

Anyone can write a record, and nothing checks it against its lexicon before it reaches the feed.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

POST = "app.bsky.feed.post"

# The protocol allows longer DIDs, but neither of its two methods makes them.
DID = r"did:[a-z]{1,16}:[A-Za-z0-9._:%-]{1,300}"
RECORD_KEY = r"[A-Za-z0-9._:~-]{1,512}"

is_did = re.compile(DID).fullmatch
_post_uri = re.compile(rf"at://({DID})/{re.escape(POST)}/{RECORD_KEY}").fullmatch


class Link(NamedTuple):
    layer: str
    target: str
    post: str | None = None


class Content(Struct, gc=False):
    links: list[Link]
    text: str | None = None  # Only a post has text. Its web links are cut out.


class _Reference(Struct):
    uri: str


class _Reaction(Struct):
    subject: _Reference


class _Follow(Struct):
    subject: str


class _Reply(Struct):
    parent: _Reference


class _Quoted(Struct):
    """A reference, which a quote with pictures wraps in one more `record`."""

    uri: str = ""
    record: _Reference | None = None


class _Embed(Struct):
    record: _Quoted | None = None


class _Feature(Struct):
    kind: str = field(name="$type", default="")
    did: str = ""


class _Facet(Struct):
    features: tuple[_Feature, ...] = ()
    index: Any = None  # Wrong offsets must not cost the post its events.


class _Post(Struct):
    text: str = ""
    tags: list[str] | None = None  # These hashtags are in addition to those in the text.
    reply: _Reply | None = None
    embed: _Embed | None = None
    facets: list[_Facet] | None = None


_decode_reaction = Decoder(_Reaction).decode
_decode_follow = Decoder(_Follow).decode
_decode_post = Decoder(_Post).decode


def _to_post(layer: str, uri: str) -> list[Link]:
    """Link to a post's author. Feeds and lists can be liked too, but they give no link."""
    match = _post_uri(uri)
    return [Link(layer, match[1], uri)] if match else []


def _repost(record: Raw) -> Content:
    return Content(_to_post("repost", _decode_reaction(record).subject.uri))


def _like(record: Raw) -> Content:
    return Content(_to_post("like", _decode_reaction(record).subject.uri))


def _follow(record: Raw) -> Content:
    target = _decode_follow(record).subject
    return Content([Link("follow", target)] if is_did(target) else [])


def _post(record: Raw) -> Content:
    post = _decode_post(record)
    text = " #".join([_without_links(post), *(post.tags or ())])
    return Content(list(dict.fromkeys(_links_of(post))), text)


def _without_links(post: _Post) -> str:
    """The app shows a link without its scheme, and shortens it, so only its facet marks it."""
    if not post.facets:
        return post.text
    text, pieces, position = post.text.encode(), [], 0
    for start, end in sorted(_link_ranges(post.facets, text)):
        pieces.append(text[position:start])
        position = max(position, end)
    return b" ".join([*pieces, text[position:]]).decode()


def _link_ranges(facets: list[_Facet], text: bytes) -> Iterator[tuple[int, int]]:
    """Offsets count bytes of UTF-8. A facet whose offsets cannot be right is passed over."""
    for facet in facets:
        is_link = any(feature.kind == "app.bsky.richtext.facet#link" for feature in facet.features)
        match facet.index:
            case {"byteStart": int(start), "byteEnd": int(end)} if is_link:
                if 0 <= start < end <= len(text) and _can_cut(text, start) and _can_cut(text, end):
                    yield start, end


def _can_cut(text: bytes, offset: int) -> bool:
    """False inside a character or a word, where a cut could turn `taxi` into `tax`."""
    if offset < len(text) and text[offset] & 0xC0 == 0x80:
        return False
    before = text[max(offset - 4, 0) : offset].decode(errors="ignore")[-1:]
    after = text[offset : offset + 4].decode(errors="ignore")[:1]
    # Japanese and Chinese leave no space before or after a link.
    return not (before.isalnum() and after.isalnum() and before.isascii() == after.isascii())


def _links_of(post: _Post) -> Iterator[Link]:
    if post.reply:
        yield from _to_post("reply", post.reply.parent.uri)
    if post.embed and (quoted := post.embed.record):
        yield from _to_post("quote", (quoted.record or quoted).uri)
    for facet in post.facets or ():
        for feature in facet.features:
            if feature.kind == "app.bsky.richtext.facet#mention" and is_did(feature.did):
                yield Link("mention", feature.did)


# We follow these collections. Each reader raises ValueError on a record of another shape.
READERS: dict[str, Callable[[Raw], Content]] = {
    "app.bsky.feed.repost": _repost,
    "app.bsky.feed.like": _like,
    "app.bsky.graph.follow": _follow,
    POST: _post,
}
