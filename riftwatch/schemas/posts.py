"""Which posts may be named. Many exports put a repost's own link or id in `post`."""

import re

from msgspec.structs import replace

from riftwatch.schemas.alerts import Alert, AmplifiedPost

# This has no room for a link, a handle, a domain, a DID or a sentence.
_BARE_ID = re.compile(r"(?!.*did:)[^\s@/.]+")
_LINK = re.compile(
    r"(?:at:/|(?:https?://)?(?P<host>[\w.-]+)(?:/profile|/users|/ap/users)?)"
    r"/@?(?P<author>[^/\s]+)/(?:(?:status|statuses|posts?|app\.bsky\.feed\.post)/)?[\w.:~-]+/?"
)


def may_name_post(post: str, account: str) -> bool:
    """Whether the text is a bare id, or a link that names this account and nobody else.

    >>> may_name_post("https://x.com/AnnLee/status/17", "annlee")
    True
    >>> may_name_post("https://x.com/jane/status/18", "annlee")
    False
    """
    post = post.lower()
    if post.count("/") > 1 and (link := _LINK.fullmatch(post)):
        return account in (link["author"], f"{link['author']}@{link['host']}")
    return bool(_BARE_ID.fullmatch(post.removeprefix(f"{account}/")))


def is_nameable(post: AmplifiedPost) -> bool:
    """A post with one repost may be that repost itself."""
    return post.reposts > 1 and may_name_post(post.post, post.account)


def without_private_posts(alert: Alert) -> Alert:
    """Release 0.1.0 named any `post`, so stored alerts are sifted as they are read."""
    if not (evidence := alert.evidence):
        return alert
    posts = tuple(filter(is_nameable, evidence.amplified_posts))
    return replace(alert, evidence=replace(evidence, amplified_posts=posts))
