"""The detector's input: counts of shape (3, buckets), in whole UTC days."""

from riftwatch.schemas.times import DAY, HOUR, MINUTE

BUCKET = 5 * MINUTE
PER_HOUR = HOUR // BUCKET
PER_DAY = DAY // BUCKET

# The camp's flow; the other camp's flow, or with one camp the other topics' reposts; and the
# topic's reposts that belong to neither flow.
OWN, RIVAL, REST = 0, 1, 2
