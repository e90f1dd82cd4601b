"""The JSON that Telegram Desktop exports, of one chat or of a whole account."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_DOCUMENT_BYTES
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports.platforms import DISPLAY_NAME, TELEGRAM
from riftwatch.streams.readers.exports.posts import Account, Entry, Post, Posts, Reference, as_posts
from riftwatch.streams.readers.json_events import mended
from riftwatch.streams.readers.source import BLOCK_BYTES, InputFile

_ONE_CHAT = re.compile(rb'"messages"\s*:\s*\[\s*(?:\]|\{[^{}]*"date(?:_unixtime)?"\s*:)')
_CHAT_TYPE = re.compile(
    rb'"type"\s*:\s*"(?:\w+_(?:channel|supergroup|group|chat)|message|service)"'
)
_ACCOUNT = re.compile(rb'\s*\{\s*"about"\s*:\s*"[^\n]*Telegram')
_BEFORE_ID = re.compile(f"^{TELEGRAM.before_id}")
# An export of a whole account holds its owner's private talks too.
_PUBLIC_ENDINGS = ("channel", "group")
_MESSAGES_AT_ONCE = 20_000


class _Part(msgspec.Struct):
    type: str = ""
    text: str = ""
    user_id: int | str | None = None


class _Message(msgspec.Struct):
    id: int
    type: str = "message"
    date: str | None = None  # It is in the exporter's zone, and older exports have no other.
    date_unixtime: str | int | None = None
    action: str | None = None
    name: str | None = msgspec.field(name="from", default=None)
    from_id: str | int | None = None
    text: str | list[str | _Part] = ""
    forwarded_from: str | msgspec.UnsetType | None = msgspec.UNSET  # null for a deleted account
    forwarded_from_id: str | int | None = None
    reply_to_message_id: int | None = None
    reply_to_peer_id: str | int | None = None


class _Chat(msgspec.Struct):
    id: int | str | None = None
    name: str | None = None
    type: str = ""
    messages: list[msgspec.Raw] = []


class _Chats(msgspec.Struct):
    chats: list[_Chat] = msgspec.field(name="list", default=[])


class _Export(_Chat):
    chats: _Chats | None = None
    left_chats: _Chats | None = None


_decode = msgspec.json.Decoder(_Export, strict=False).decode
_decode_message = msgspec.json.Decoder(_Message, strict=False).decode


def recognises(head: bytes) -> bool:
    is_chat = _ONE_CHAT.search(head) and _CHAT_TYPE.search(head) and head.lstrip().startswith(b"{")
    return bool(is_chat or _ACCOUNT.match(head))


def batches(source: InputFile) -> Iterator[Posts]:
    entries = ((line, [entry]) for line, entry in _entries(_whole(source)))
    yield from as_posts(iter(lambda: list(islice(entries, _MESSAGES_AT_ONCE)), []))


def _whole(source: InputFile) -> bytearray:
    document = bytearray()
    for piece in source.pieces(BLOCK_BYTES):
        document += piece
        if len(document) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"a Telegram export is read whole, and this is over {MAX_DOCUMENT_BYTES >> 20} MB: "
                "export shorter periods"
            )
    return document


def _entries(document: bytearray) -> Iterator[tuple[int, Entry]]:
    try:
        export = _decode(document)
    except (ValueError, RecursionError):
        raise InputError(
            "the Telegram export is cut off or damaged: let it finish, or export it again"
        ) from None
    listed = [chat for each in (export.chats, export.left_chats) if each for chat in each.chats]
    chats = [export, *(chat for chat in listed if chat.type.endswith(_PUBLIC_ENDINGS))]
    has_source_ids = b'"forwarded_from_id"' in document
    line, position = 1, 0
    for chat in chats:
        topics: set[int] = set()
        for raw in map(bytes, chat.messages):
            if (start := document.find(raw, position)) >= 0:
                line, position = line + document.count(b"\n", position, start), start
            if isinstance(message := _message(raw), str):
                yield line, message
            elif message.action == "topic_created":
                topics.add(message.id)
            elif message.type not in ("service", "unsupported"):
                yield line, _post(message, chat, topics, has_source_ids)


def _message(raw: bytes) -> _Message | str:
    for attempt in (bytes, mended):
        with suppress(ValueError, RecursionError):
            return _decode_message(attempt(raw))
    return reasons.NOT_A_POST


def _post(message: _Message, chat: _Chat, topics: set[int], has_source_ids: bool) -> Post | str:
    time, is_channel = message.date_unixtime or message.date, chat.type.endswith("channel")
    sender = message.from_id or (chat.id if is_channel else None)
    if not (time and sender):
        return reasons.NOT_A_POST
    # Older exports give only the title of a channel that is forwarded, which this ties to its id.
    title = chat.name if is_channel and _number(sender) == _number(chat.id) else None
    author = Account(_number(sender), title and DISPLAY_NAME + title)
    parts = [message.text] if isinstance(message.text, str) else message.text
    text = "".join(part if isinstance(part, str) else part.text for part in parts)
    references = []
    if message.forwarded_from is not msgspec.UNSET or message.forwarded_from_id:
        references.append(Reference("repost", _forwarded(message, has_source_ids), None))
    # In a forum, every message that answers nobody points at the one that opened its topic.
    elif (parent := message.reply_to_message_id) and parent not in topics:
        other_chat = _number(message.reply_to_peer_id)
        target = Account(other_chat or (author.id if is_channel else None))
        references.append(Reference("reply", target, f"{other_chat or chat.id}-{parent}"))
    mentions = [
        Account(_number(part.user_id)) if part.user_id else Account(handle=part.text.lstrip("@"))
        for part in parts
        if isinstance(part, _Part) and part.type in ("mention", "mention_name")
    ]
    return Post(f"{chat.id}-{message.id}", str(time), author, text, references, mentions)


def _forwarded(message: _Message, has_source_ids: bool) -> Account:
    if message.forwarded_from_id or not message.forwarded_from:
        return Account(_number(message.forwarded_from_id))
    # Where others have an id, this is a person who hides theirs, and no channel of that title.
    return Account(handle=("hidden:" if has_source_ids else DISPLAY_NAME) + message.forwarded_from)


def _number(peer: str | int | None) -> str | None:
    return None if peer is None else _BEFORE_ID.sub("", str(peer))
