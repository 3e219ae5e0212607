"""Kafka, on a real broker that asks for a password."""

import pytest
from pyspark.errors import PySparkException, StreamingQueryException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from .kafka import Broker

MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required"
LISTENERS = f"""
listeners=SASL_PLAINTEXT://127.0.0.1:9092,CONTROLLER://127.0.0.1:9093
listener.security.protocol.map=SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=SASL_PLAINTEXT
sasl.enabled.mechanisms=PLAIN
sasl.mechanism.inter.broker.protocol=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config={MODULE} username="etl" password="s3; x" user_etl="s3; x";
"""
COMMON = {"bootstrap.servers": "127.0.0.1:9092", "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
OPTIONS = {f"kafka.{key}": value for key, value in COMMON.items()}
OPTIONS["kafka.sasl.jaas.config"] = f'{MODULE} username="etl" password="s3; x";'
CLIENT = COMMON | {"sasl.username": "etl", "sasl.password": "s3; x"}


@pytest.fixture(scope="module")
def broker(daemons):
    return Broker(daemons, LISTENERS)


@pytest.fixture
def spark(sc, broker):
    return SparkSession.builder.getOrCreate().newSession()


def send(frame, topic, **options):
    frame.select(F.col("id").cast("string").alias("value"), *frame.columns[1:]).write.save(
        format="kafka", topic=topic, **OPTIONS | options
    )


def numbers(reader, topic, **options):
    return reader.load(format="kafka", subscribe=topic, **OPTIONS | options).select(
        F.col("value").cast("string").cast("long").alias("id")
    )


def ids(frame):
    return sorted(row.id for row in frame.collect())


def test_a_stream_outlasts_a_restart_of_the_broker(spark, broker, tmp_path):
    send(spark.range(100_000), "orders")
    rows = numbers(spark.readStream, "orders", startingOffsets="earliest", maxOffsetsPerTrigger=30_000)
    query = rows.writeStream.start(str(tmp_path / "out"), checkpointLocation=str(tmp_path / "ck"))
    query.processAllAvailable()
    broker.restart()
    send(spark.range(100_000, 150_000), "orders")
    query.processAllAvailable()
    query.stop()
    assert ids(spark.read.parquet(str(tmp_path / "out"))) == [*range(150_000)]


def test_transactions_leave_gaps(spark):
    from confluent_kafka import Producer

    producer = Producer(CLIENT | {"transactional.id": "t"})
    producer.init_transactions()
    for number, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        producer.produce("ledger", str(number), partition=0)
        producer.flush()
        end()
    assert ids(numbers(spark.read, "ledger")) == [0, 1, 2, 3]
    assert ids(numbers(spark.read, "ledger", **{"kafka.isolation.level": "read_committed"})) == [0, 2]


def test_records_that_have_expired_are_an_error_unless_that_is_waived(spark, tmp_path):
    from confluent_kafka import TopicPartition
    from confluent_kafka.admin import AdminClient

    def drained(**options):
        writer = numbers(spark.readStream, "clicks", startingOffsets="earliest", **options).writeStream.trigger(
            availableNow=True
        )
        writer.start(str(tmp_path / "out"), checkpointLocation=str(tmp_path / "ck")).awaitTermination()
        return ids(spark.read.parquet(str(tmp_path / "out")))

    send(spark.range(0, 2, 1, 1).withColumn("partition", F.lit(0)), "clicks")
    assert drained() == [0, 1]
    send(spark.range(2, 6, 1, 1).withColumn("partition", F.lit(0)), "clicks")
    admin = AdminClient(CLIENT)
    for answer in admin.delete_records([TopicPartition("clicks", 0, 4)]).values():
        answer.result()
    with pytest.raises(StreamingQueryException, match="no longer has the offset 2"):
        drained()
    assert drained(failOnDataLoss=False) == [0, 1, 4, 5]


def test_a_write_that_is_not_acknowledged_fails(spark):
    wrong = {
        "kafka.sasl.jaas.config": f'{MODULE} username="etl" password="other";',
        "kafka.delivery.timeout.ms": "1000",
    }
    with pytest.raises(PySparkException, match="Invalid username or password"):
        send(spark.range(1), "refused", **wrong)
    with pytest.raises(PySparkException, match="Kafka answered"):
        send(spark.range(1).withColumn("partition", F.lit(99)), "refused")
    with pytest.raises(NotImplementedError, match="JKS"):
        send(spark.range(1), "refused", **{"kafka.ssl.truststore.location": "a.jks"})
