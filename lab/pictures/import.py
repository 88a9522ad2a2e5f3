"""Stores batches of records in SQLite, and pauses between them."""
import json
import sqlite3
import time

BATCH = [json.dumps({"id": number, "tags": ["a", "b"]}) for number in range(8000)]


def parse(lines: list[str]) -> list[tuple[int]]:
    return [(json.loads(line)["id"],) for line in lines]


def store(database: sqlite3.Connection, rows: list[tuple[int]]) -> None:
    for first in range(0, len(rows), 500):
        database.executemany("insert into records values (?)", rows[first:first + 500])
        database.commit()


def pause() -> None:
    time.sleep(0.015)


def main() -> None:
    database = sqlite3.connect("records.db")
    database.execute("create table if not exists records (id)")
    for _ in range(40):
        store(database, parse(BATCH))
        pause()


main()
