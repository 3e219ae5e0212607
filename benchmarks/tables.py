"""The files that the jobs on frames read. Every value comes from a hash of its row's number."""

import duckdb

MACROS = """
CREATE MACRO draw(n, salt, below) AS CAST(hash(n * 64 + salt) % below AS BIGINT);
CREATE MACRO one_of(n, salt, options) AS options[1 + draw(n, salt, len(options))];
CREATE MACRO moment(n, salt) AS TIMESTAMP '2024-01-01' + to_seconds(draw(n, salt, 366 * 86400));
CREATE MACRO word(n) AS CASE WHEN draw(n, 0, 3) = 0 THEN one_of(n, 1, ['the', 'and', 'of', 'good', 'Good', 'very'])
    ELSE translate(CAST(draw(n, 2, 1 + draw(n, 3, 90000)) * 37 AS VARCHAR), '0123456789', 'etaoinshrd') END;
"""
EVERYDAY = {
    "payments.csv": (
        3_000_000,
        """n AS id, draw(n, 0, $rows // 10) AS account, moment(n, 1) AS paid,
        one_of(n, 2, ['EUR', 'EUR', 'USD', 'JPY', 'GBP']) AS currency,
        CAST((1 + draw(n, 3, 99999)) / 100 AS DECIMAL(18, 2)) AS amount,
        CAST(draw(n, 4, 30000) / 1e6 AS DECIMAL(9, 6)) AS fee, draw(n, 5, 1000) AS shop,
        one_of(n, 6, ['settled', 'settled', 'settled', 'pending', 'failed']) AS status""",
    ),
    "accounts.csv": (
        330_000,
        """n AS id, 'region' || draw(n, 0, 12) AS region, one_of(n, 1, ['free', 'plus', 'team']) AS plan,
        DATE '2022-06-01' + CAST(draw(n, 2, 700) AS INT) AS opened""",
    ),
    "reviews.csv": (
        1_000_000,
        """n AS id, 1 + draw(n, 0, 5) AS stars,
        one_of(n, 1, [' ana ', 'JOSÉ ', 'li ', 'Omar ', 'kim ']) || word(n * 20) AS name,
        'User' || draw(n, 2, 400000) || '@example.org' AS email,
        CASE WHEN draw(n, 3, 20) > 0 THEN
            format('({:03d}) {:03d}-{:04d}', draw(n, 4, 1000), draw(n, 5, 1000), draw(n, 6, 10000)) END AS phone,
        CASE WHEN draw(n, 7, 100) > 0 THEN strftime(moment(n, 8), '%d/%m/%Y %H:%M') ELSE 'unknown' END AS written,
        '{"device": "' || one_of(n, 9, ['phone', 'tablet', 'desktop']) || '", "build": ' || draw(n, 10, 90) || '}'
            AS client,
        array_to_string([word(n * 20 + k) FOR k IN range(1, 11)], ' ') || one_of(n, 11, ['.', '!', ', café.'])
            AS text""",
    ),
    "messages.parquet": (
        1_000_000,
        """CAST(TIMESTAMP '2024-01-01' + to_seconds(n % 2500000) AS TIMESTAMPTZ) AS sent,
        CAST(to_json({
            device: 'sensor-' || draw(n, 0, 5000),
            celsius: CASE WHEN draw(n, 1, 50) > 0 THEN draw(n, 2, 4000) / 100 END, battery: draw(n, 3, 100),
            tags: ['outdoor', 'new', 'wired'][1 + draw(n, 4, 3) :],
            place: {site: one_of(n, 5, ['north', 'south', 'docks']), floor: draw(n, 6, 9)}
        }) AS VARCHAR) AS body""",
    ),
}
WAREHOUSE = {
    "sales.parquet": (
        6_000_000,
        """n // 4 AS receipt, draw(n // 4, 0, 200000) AS customer, draw(n // 4, 1, 400) AS store,
        CAST(moment(n // 4, 2) AS DATE) AS day, one_of(n // 4, 3, ['card', 'card', 'cash', 'voucher']) AS tender,
        draw(n, 4, 1 + draw(n, 5, 50000)) AS product, CAST(1 + draw(n, 6, 9) AS INT) AS units,
        CAST((50 + draw(n, 7, 20000)) / 100 AS DECIMAL(9, 2)) AS price,
        CAST(draw(n, 8, 4) / 20 AS DECIMAL(3, 2)) AS rebate, draw(n, 9, 25) = 0 AS is_returned""",
    ),
    "customers.parquet": (
        220_000,
        """n AS customer, word(n * 8) AS name, 'town' || draw(n, 1, 90) AS town, 1940 + draw(n, 2, 65) AS born,
        one_of(n, 3, ['none', 'none', 'silver', 'gold']) AS tier""",
    ),
    "products.parquet": (
        50_000,
        """n AS product, word(n * 8) || ' ' || word(n * 8 + 1) AS title, 'aisle' || draw(n, 1, 30) AS aisle,
        'maker' || draw(n, 2, 700) AS maker, CAST(draw(n, 3, 9000) / 100 AS DECIMAL(9, 2)) AS cost""",
    ),
    "stores.parquet": (400, "n AS store, 'town' || draw(n, 0, 90) AS town, 'region' || draw(n, 1, 6) AS region"),
}
FEATURES = ", ".join(f"draw(n, {k}, 2000) / 1000 - 1 + n % 4 * {k % 3} AS x{k}" for k in range(10))
EXAMPLES = {
    "measurements.csv": (200_000, f"{FEATURES}, CAST(x0 * x3 + x6 - x9 + draw(n, 11, 100) / 200 > 0 AS INT) AS label"),
    "plays.csv": (500_000, "draw(n, 0, 8000) AS user, draw(n, 1, 3000) AS item, 1 + user % 3 * (item % 3) AS rating"),
    "notes.csv": (100_000, "array_to_string([word(n * 32 + k) FOR k IN range(30)], ' ') AS text"),
}


def write_tables(folder, tables, scale=1):
    with duckdb.connect() as connection:
        connection.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; {MACROS}")
        for name, (count, columns) in tables.items():
            made = connection.sql(f"SELECT {columns} FROM range($rows) AS t(n)", params={"rows": int(count * scale)})
            if name.endswith(".csv"):
                made.write_csv(str(folder / name), header=True, escapechar="\\")
            else:
                made.write_parquet(str(folder / name))
    return folder
