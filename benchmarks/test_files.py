"""A gigabyte of CSV into partitioned Parquet."""

import duckdb

ROWS = 8_400_000
ORDERS = """
SELECT n AS id,
    CASE WHEN hash(n, 1) % 100 > 0 THEN 'C' || hash(n, 2) % 500000 END AS customer,
    ['de', ' US', 'fr ', 'Jp', 'br', 'IN'][1 + CAST(hash(n, 3) % 6 AS INT)] AS country,
    format('({:03d}) {:03d}-{:04d}', hash(n, 4) % 1000, hash(n, 5) % 1000, hash(n, 6) % 10000) AS phone,
    TIMESTAMP '2023-01-01' + to_seconds(CAST(hash(n, 7) % 63072000 AS BIGINT)) AS ordered,
    CAST(ordered AS DATE) + CAST(hash(n, 8) % 9 AS INT) AS shipped,
    CAST(hash(n, 9) % 20 AS INT) - 1 AS quantity,
    CASE WHEN hash(n, 10) % 200 > 0 THEN CAST(hash(n, 11) % 100000 / 100 AS DECIMAL(8, 2)) END AS price,
    CASE WHEN hash(n, 12) % 3 = 0 THEN hash(n, 13) % 30 / 100 END AS discount,
    hash(n, 14) % 5 = 0 AS is_gift,
    CASE WHEN hash(n, 15) % 4 > 0 THEN
        ['leave at the door, please', 'call before delivery', 'fragile, this side up', 'für Büro Nr.']
        [1 + CAST(hash(n, 16) % 4 AS INT)] || ' ref ' || left(md5(CAST(n AS VARCHAR)), 20)
    END AS note
FROM range($rows) AS numbers(n)
"""


def test_a_gigabyte_of_csv_into_partitioned_parquet(submit, figures, tmp_path):
    source = tmp_path / "orders.csv"
    duckdb.sql(ORDERS, params={"rows": ROWS}).write_csv(str(source), header=True, na_rep="NA")
    theirs, ours = (submit(engine, "csv_to_parquet.py", source, tmp_path / engine) for engine in ("pyspark", "pyspk"))
    ratio = theirs["seconds"]["total"] / ours["seconds"]["total"]
    figures.append(
        f"{source.stat().st_size / 1e9:.2f} GB of CSV into Parquet: {ratio:.1f}x PySpark "
        f"(pyspk {ours['seconds']}, PySpark {theirs['seconds']})"
    )
    assert ours["answer"] == theirs["answer"]
    assert ratio >= 5
