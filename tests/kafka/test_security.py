import pytest
from kafka.admin import UserScramCredentialUpsertion

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings.servers import PASSWORD_VARIABLE
from riftwatch.streams.kafka.topics import ensure_topics
from tests.kafka.events import NOON

PASSWORD = "correct horse"


@pytest.fixture
def signed_in(site, tls):
    """The settings of a new user on the port that wants TLS and SCRAM."""
    user = site.settings.kafka.prefix
    with site.admin() as admin:
        credential = UserScramCredentialUpsertion(user, "SCRAM-SHA-512", PASSWORD)
        admin.alter_user_scram_credentials([credential])
    brokers = [f"127.0.0.1:{tls.ports['SASL_SSL']}"]
    return {"brokers": brokers, "tls": True, "ca_file": tls.ca_file, "username": user}


def test_publish_worker_and_forget_work_over_tls_with_scram(site, signed_in):
    site.configure(kafka=signed_in | {"partitions": 1})
    site.environment[PASSWORD_VARIABLE] = PASSWORD
    file = site.folder / "events.csv"
    rows = f"time,source,target,layer\n{NOON},ann,bo,like\n{NOON},cy,bo,like\n"
    file.write_text(rows, encoding="utf-8")
    worker = site.start_worker()
    assert site.run("publish", file).returncode == 0
    worker.wait_for(2, "window_events", election="default", layer="like")
    assert site.run("forget", "ann").returncode == 0
    worker.wait_for(1, "window_events", election="default", layer="like")
    assert PASSWORD not in worker.log


def test_a_wrong_or_missing_password_is_named_as_the_cause(site, signed_in, monkeypatch):
    site.configure(kafka=signed_in)
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    with pytest.raises(InputError, match=f"put its password in {PASSWORD_VARIABLE}"):
        ensure_topics(site.settings)
    monkeypatch.setenv(PASSWORD_VARIABLE, "wrong")
    with pytest.raises(InputError, match="refused the sign-in"):
        ensure_topics(site.settings)


def test_tls_alone_works_with_a_trusted_certificate_and_not_without(site, tls):
    encrypted = {"brokers": [f"127.0.0.1:{tls.ports['SSL']}"], "tls": True}
    site.configure(kafka=encrypted | {"ca_file": tls.ca_file})
    assert ensure_topics(site.settings).events.partitions == 3
    site.configure(kafka=encrypted)
    with pytest.raises(InputError, match="is not trusted"):
        ensure_topics(site.settings)
