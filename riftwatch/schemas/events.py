"""The fields of an event, and the layers with rules of their own."""

REQUIRED_FIELDS = ("time", "source", "target", "layer")
OPTIONAL_FIELDS = ("topic", "id", "text", "post", "election", "deleted")
FIELDS = REQUIRED_FIELDS + OPTIONAL_FIELDS

# Two more columns that a reader may add to a frame of events.
PLACE = "place"  # where the row came from: a line or row number, or a Kafka offset
PROBLEM = "problem"  # why the reader could not decode the row; null where it could

# Other spellings of the layers that have rules of their own, which they would silently miss.
LAYER_SYNONYMS = {
    **dict.fromkeys(("reposts", "reposted", "retweet", "retweets", "retweeted"), "repost"),
    **dict.fromkeys(("reblog", "reblogs", "reblogged", "boost", "boosts", "boosted"), "repost"),
    **dict.fromkeys(("follows", "followed"), "follow"),
    **dict.fromkeys(("supports", "supported"), "support"),
}
# In these layers a pair of accounts counts once, however often it is repeated.
PAIR_LAYERS = frozenset({"follow", "support"})

# The reserved topic that takes every repost, tagged or not.
ALL_TOPICS = "all"


def layer_name(written: str) -> str:
    """The one spelling of a layer."""
    name = written.strip().lower()
    return LAYER_SYNONYMS.get(name, name)
