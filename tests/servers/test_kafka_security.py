"""Kafka over TLS, on a real broker that asks for SCRAM at one port and for a certificate at another."""

import subprocess

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from .kafka import Broker

MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule required"
MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")
LISTENERS = f"""
listeners=SASL_SSL://127.0.0.1:9092,CONTROLLER://127.0.0.1:9093,SSL://127.0.0.1:9094,MISNAMED://127.0.0.2:9095
listener.security.protocol.map=SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT,SSL:SSL,MISNAMED:SSL
inter.broker.listener.name=SSL
sasl.enabled.mechanisms={",".join(MECHANISMS)}
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={MODULE};
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={MODULE};
ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location=broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=authority.crt
"""


@pytest.fixture(scope="module")
def keys(daemons):
    """The folder of an authority, two certificates that it has signed, and a stranger's."""

    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=daemons.folder, check=True, capture_output=True)

    signed = "-CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE"
    signed += " -addext subjectAltName=IP:127.0.0.1"
    for name, more in {"authority": "", "stranger": "", "broker": signed, "client": signed}.items():
        openssl(f"req -x509 -newkey rsa:2048 -noenc -subj /CN={name} -keyout {name}.key -out {name}.crt {more}")
    openssl("pkcs8 -topk8 -in client.key -passout pass:open-key -out locked.key")
    openssl("pkcs12 -export -inkey client.key -in client.crt -passout pass:open-store -out client.p12")
    for name, owner in {"broker": "broker", "client": "client", "locked": "client"}.items():
        parts = [(daemons.folder / part).read_text() for part in (f"{name}.key", f"{owner}.crt")]
        (daemons.folder / f"{name}.pem").write_text("".join(parts))
    return daemons.folder


@pytest.fixture(scope="module")
def broker(daemons, keys):
    return Broker(daemons, LISTENERS, [f"--add-scram={each}=[name=etl,password=s3cret]" for each in MECHANISMS])


@pytest.fixture
def spark(sc, broker):
    return SparkSession.builder.getOrCreate().newSession()


def trusting(keys, name="authority"):
    return {"ssl.truststore.type": "PEM", "ssl.truststore.location": keys / f"{name}.crt"}


def by_password(keys, mechanism=MECHANISMS[0], password="s3cret"):
    login = {"sasl.mechanism": mechanism, "sasl.jaas.config": f'{MODULE} username="etl" password="{password}";'}
    return {"bootstrap.servers": "127.0.0.1:9092", "security.protocol": "SASL_SSL", **trusting(keys), **login}


def by_certificate(keys, file="client.pem", kind="PEM", server="127.0.0.1:9094"):
    store = {"ssl.keystore.type": kind, "ssl.keystore.location": keys / file}
    return {"bootstrap.servers": server, "security.protocol": "SSL", **trusting(keys), **store}


def by_texts(keys):
    files = {"truststore.certificates": "authority.crt", "keystore.key": "client.key"}
    files["keystore.certificate.chain"] = "client.crt"
    texts = {f"ssl.{key}": (keys / file).read_text() for key, file in files.items()}
    kinds = {"ssl.truststore.type": "PEM", "ssl.keystore.type": "PEM"}
    return {"bootstrap.servers": "127.0.0.1:9094", "security.protocol": "SSL", **kinds, **texts}


def options_of(client):
    return {f"kafka.{key}": str(value) for key, value in client.items() if value is not None}


ADMITTED = {
    "scram256": by_password,
    "scram512": lambda keys: by_password(keys, MECHANISMS[1]),
    "pem": by_certificate,
    "locked": lambda keys: by_certificate(keys, "locked.pem") | {"ssl.key.password": "open-key"},
    "pkcs12": lambda keys: by_certificate(keys, "client.p12", "PKCS12") | {"ssl.keystore.password": "open-store"},
    "texts": by_texts,
    "unnamed": lambda keys: (
        by_certificate(keys, server="127.0.0.2:9095") | {"ssl.endpoint.identification.algorithm": ""}
    ),
}


@pytest.mark.parametrize("way", ADMITTED)
def test_records_go_both_ways(spark, keys, way):
    options = options_of(ADMITTED[way](keys))
    spark.range(50_000).selectExpr("string(id) value").write.save(format="kafka", topic=way, **options)
    records = spark.read.load(format="kafka", subscribe=way, **options)
    assert records.selectExpr("count(*)", "sum(bigint(string(value)))").first() == (50_000, sum(range(50_000)))


REFUSED = {
    "mechanism": (lambda keys: by_password(keys, "PLAIN"), "Unsupported SASL mechanism"),
    "anonymous": (lambda keys: by_certificate(keys) | {"ssl.keystore.location": None}, "alert .*certificate"),
    "password": (lambda keys: by_password(keys, password="mistaken"), "invalid credentials"),
    "authority": (lambda keys: by_password(keys) | trusting(keys, "stranger"), "certificate verify failed"),
    "name": (lambda keys: by_certificate(keys, server="127.0.0.2:9095"), "certificate verify failed"),
    "store": (
        lambda keys: by_certificate(keys, "client.p12", "PKCS12") | {"ssl.keystore.password": "mistaken"},
        "PKCS",
    ),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refusal_names_its_cause_and_no_password(spark, keys, fault):
    client, cause = REFUSED[fault]
    options = options_of(client(keys))
    with pytest.raises(PySparkException, match=cause) as reading:
        spark.read.load(format="kafka", subscribe="refused", **options).count()
    with pytest.raises(PySparkException, match=cause) as writing:
        spark.sql("select 'a' value").write.save(format="kafka", topic="refused", **options)
    assert "mistaken" not in f"{reading.value} {writing.value}"


def test_a_port_where_nothing_listens_is_named(spark):
    options = options_of({"bootstrap.servers": "127.0.0.1:9099", "delivery.timeout.ms": 1000})
    with pytest.raises(PySparkException, match=r"127\.0\.0\.1:9099.*Connection refused"):
        spark.sql("select 'a' value").write.save(format="kafka", topic="refused", **options)
