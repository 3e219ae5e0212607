"""What the tests of Delta's and Iceberg's commits share: a race, and seeded histories with faults."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from pyspk.errors import StoreError
from pyspk.files import exclusive

COUNT_UP = """merge into @ t using (select {0} k) s on t.k = s.k
    when matched then update set n = n + 1 when not matched then insert (k, n) values (s.k, 1)"""
EFFECTS = {  # of each statement on a list of rows
    "insert into @ values ({0}, 1)": lambda rows, k: [*rows, (k, 1)],
    "delete from @ where k = {0}": lambda rows, k: [row for row in rows if row[0] != k],
    "update @ set n = n * 2 where k = {0}": lambda rows, k: [(own, n * 2 if own == k else n) for own, n in rows],
    COUNT_UP: lambda rows, k: [(own, n + (own == k)) for own, n in rows] + [(k, 1)] * (k not in dict(rows)),
}


class Killed(BaseException):
    pass


def race_to_count_up(table, is_conflict, keys, writers=3):
    def count_up(_):
        for key in range(keys):
            while True:
                try:
                    table.sql(COUNT_UP.format(key))
                    break
                except Exception as error:
                    if not is_conflict(error):
                        raise

    with ThreadPoolExecutor() as threads:
        list(threads.map(count_up, range(writers)))
    assert table.rows() == [(key, writers) for key in range(keys)]


def rows_after_each_commit(table, monkeypatch, rng, statements, effects, errors):
    """Runs statements on an empty table, and gives the rows that each commit has to have left.

    Others may run just before a commit. Its request may fail, or kill the writer, before or after it is done.
    """
    put, running, models = exclusive.put_if_absent, [], [[]]

    def run():
        running.append((statement := rng.choice(statements), key := rng.randrange(3)))
        with contextlib.suppress(*errors, Killed):
            table.sql(statement.format(key))
        running.pop()

    def unreliable(store, url, data):
        if not url.endswith(".json"):
            return put(store, url, data)
        if len(running) < 3 and rng.random() < 0.4:
            run()
        fault, is_first = rng.choice([None] * 4 + [StoreError("no answer"), Killed()]), rng.random() < 0.5
        if fault and is_first:
            raise fault
        if has_won := put(store, url, data):
            statement, key = running[-1]
            models.append(effects[statement](models[-1], key))
        if fault:
            raise fault
        return has_won

    monkeypatch.setattr(exclusive, "put_if_absent", unreliable)
    for _ in range(20):
        run()
    assert len(models) > 5
    return [sorted(rows, key=repr) for rows in models[1:]]
