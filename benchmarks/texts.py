"""The text files that the RDD jobs read."""

import itertools
import random
import string

ONE_ODD_IN = 1000


def requests(rng, is_odd):
    for _ in range(2_000_000):
        path = f"/{rng.choice(['news', 'shop', 'help', 'img'])}/{rng.randrange(9999)}.{rng.choice(['html', 'png'])}"
        line = (
            f"10.0.{rng.randrange(200)}.{rng.randrange(250)} - - [{rng.randint(1, 28):02}/Mar/2025:10:15:00 +0000] "
            f'"GET {path} HTTP/1.1" {rng.choice([200, 200, 304, 404])} {rng.choice(["-", rng.randrange(99999)])}'
        )
        yield rng.choice([line[:40], line.replace("GET /", "GET /é"), f"{line}kB", ""]) if is_odd() else line


def prose(rng, is_odd):
    words = [
        "the",
        "of",
        "and",
        *("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(50_000)),
    ]
    frequencies = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(500_000):
        sentence = rng.choices(words, cum_weights=frequencies, k=12)
        sentence[5] += rng.choice(["É,", "\xa0ß"]) if is_odd() else ","
        yield " ".join(sentence).capitalize() + "."


def ratings(rng, is_odd):
    yield "user,film,stars,time"
    for _ in range(4_000_000):
        user, film, stars = rng.randrange(100_000), rng.randrange(60_000), rng.randint(1, 10) / 2
        when = rng.randrange(10**9)
        yield f"{user:_},{film + 2**64},{stars:e},\t{when}" if is_odd() else f"{user},{film},{stars},{when}"


def write_texts(folder, dirty):
    for name, lines in {"access.log": requests, "prose.txt": prose, "ratings.csv": ratings}.items():
        dirt = random.Random(0)
        with open(folder / name, "w", encoding="utf-8") as file:
            made = lines(random.Random(name), lambda dirt=dirt: dirty and dirt.randrange(ONE_ODD_IN) == 0)
            file.writelines(f"{line}\n" for line in made)
    return folder
