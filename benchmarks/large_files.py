"""Generated files for limits.py: large ones in each format, and ones just past each limit."""

import json
import random
import wave
import zipfile
from collections.abc import Iterator
from pathlib import Path

import openpyxl
from PIL import Image

SIZES = (100_000, 600_000)


def rows(count: int) -> Iterator[tuple[str, str]]:
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 7))) for _ in range(5000)]
    for _ in range(count):
        yield " ".join(chance.choices(words, k=8)), f"class{chance.randrange(20)}"


def write_large(folder: Path) -> None:
    every = list(rows(max(SIZES)))
    for count in SIZES:
        lines = {
            "csv": ["text,label", *map(",".join, every[:count])],
            "jsonl": [json.dumps({"text": text, "label": label}) for text, label in every[:count]],
        }
        for suffix, content in lines.items():
            (folder / f"{count}.{suffix}").write_text("\n".join(content), encoding="utf-8")
    texts = [text for text, _ in every[:250_000]]
    (folder / "prose.txt").write_text("\n".join(texts), encoding="utf-8")
    sentences = (text.replace(" ", "\tO\n") + "\tB-LOC\n" for text in texts[: SIZES[0]])
    (folder / f"{SIZES[0]}.conll").write_text("\n".join(sentences), encoding="utf-8")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [("text", "label"), *every[: SIZES[0]]]:
        sheet.append(row)
    book.save(folder / f"{SIZES[0]}.xlsx")


def write_too_large(folder: Path) -> None:
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(2_000_000_000)
    (folder / "rows.csv").write_bytes(b"ab,c\n" * 9_000_000)
    (folder / "rows.json").write_bytes(b"[" + b'{"text":"a"},' * 3_500_000 + b"{}]")
    (folder / "rows.conll").write_bytes(b"a O\n\n" * 9_000_000)
    (folder / "columns.csv").write_bytes((b"a," * 20_000 + b"\n") * 1200)
    with (
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        for _ in range(500):
            part.write(bytes(1_000_000))
    Image.new("1", (20_000, 20_000)).save(folder / "huge.png")
    with wave.open(str(folder / "hour.wav"), "wb") as clip:
        clip.setparams((1, 1, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(8000 * 3600))
