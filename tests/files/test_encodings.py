"""Text is read in its own encoding, however little of it there is."""

# ruff: noqa: RUF001

import subprocess
import sys

import chardet
import pytest

from rosenblatt import read_table
from rosenblatt.files.blocks import joined
from rosenblatt.files.table_file import TableFile
from rosenblatt.tables.source import Reading

PLAIN = "".join(f"{number},{number / 8}\n" for number in range(4000))
WORDS = [
    ("gbk", "苹果 香蕉 葡萄 西瓜 水果"),
    ("big5", "蘋果 香蕉 葡萄 西瓜 水果"),
    ("cp932", "りんご 葡萄 みかん 果物"),
    ("euc_jp", "りんご 葡萄 みかん 果物 東京 大阪"),
    ("cp1251", "яблоко груша слива"),
    ("koi8-r", "яблоко груша слива"),
    ("cp866", "яблоко груша слива"),
    ("cp1250", "jabłko śliwka brzoskwinię żurawina"),
    ("iso8859-2", "jabłko śliwka brzoskwinię żurawina"),
    ("cp1250", "hruška třešeň meruňka ořech"),
    ("cp1253", "μήλο αχλάδι σταφύλι Άνοιξη"),
    ("iso8859-7", "μήλο αχλάδι σταφύλι Άνοιξη"),
    ("cp1254", "şeftali kayısı üzüm yeşil fındık"),
    ("cp1252", "pêche mûre châtaigne melocotón maçã"),
    ("cp1252", "Bogotá Göteborg Besançon Tromsø Maranhão Liège Coruña Zürich Forlì Nîmes"),
    ("koi8-u", "вишня ожина порічки їжак"),
    ("iso8859-5", "яблоко груша слива"),
    ("cp1255", "תפוח אגס שזיף ענבים"),
    ("cp1256", "تفاح عنب برتقال موز"),
    ("cp1257", "ābols ķirsis plūme ērkšķoga"),
    ("cp874", "มะม่วง กล้วย ส้ม"),
    *((name, "pêche mûre châtaigne café") for name in ("cp850", "mac-roman")),
    *(("cp1252", word) for word in ["Höhe", "niño", "thé", "£", "°", "€", "città", "Bodø"]),
    *(("cp949", word) for word in ["무게", "몸무게", "품질", "층"]),
    *((f"utf-{bits}{end}", "梨 pêche") for bits in (16, 32) for end in ("", "-le", "-be")),
]


@pytest.mark.parametrize(("encoding", "words"), WORDS)
@pytest.mark.parametrize("where", ["header", "last rows"])
def test_a_few_words_among_many_numbers(tmp_path, encoding, words, where):
    rows = "".join(f"{word},1\n" for word in words.split())
    text = f"{words},y\n{PLAIN}" if where == "header" else f"x,y\n{PLAIN}{rows}"
    (tmp_path / "t").write_bytes(text.encode(encoding))
    block = joined(list(TableFile(str(tmp_path / "t")).blocks(5000)))
    last = block.table.column(0)[4000:].to_pylist()
    assert (block.table.column_names[0] if where == "header" else " ".join(last)) == words
    assert f"(as in '{words.split()[0]}" in str(block.reading)


def test_a_word_too_short_to_tell_is_read_as_a_like_file_was(tmp_path):
    for encoding, word in [
        ("cp1251", "да"),
        ("cp1250", "żółw"),
        ("gb18030", "梨"),
        ("cp932", "梨"),
    ]:
        (tmp_path / "t").write_bytes(f"x,y\n{word},1\n".encode(encoding))
        (block,) = TableFile(str(tmp_path / "t"), usual=Reading(encoding=encoding)).blocks()
        assert block.table["x"].to_pylist() == [word]
    for encoding in ("utf-8", "utf-16", "koi8-r"):
        (tmp_path / "t").write_bytes("x,y\nяблоко груша слива,1\n".encode(encoding))
        (block,) = TableFile(str(tmp_path / "t"), usual=Reading(encoding="cp1251")).blocks()
        assert block.table["x"].to_pylist() == ["яблоко груша слива"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_text_needs_no_mark_and_little_ascii(tmp_path, encoding):
    (tmp_path / "t").write_bytes(
        ("名前,都市\n" + "山田太郎,東京都千代田区\n" * 400).encode(encoding)
    )
    assert read_table(tmp_path / "t").iloc[-1].tolist() == ["山田太郎", "東京都千代田区"]


def test_an_old_chardet_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(chardet, "__version__", "5.2.0")
    (tmp_path / "t").write_bytes("x,y\nGröße,1\n".encode("cp1252"))
    with pytest.raises(ValueError, match="needs chardet 7. Give the encoding"):
        read_table(tmp_path / "t")
    assert read_table(tmp_path / "t", encoding="cp1252")["x"].tolist() == ["Größe"]


def test_utf8_needs_no_detector(tmp_path):
    (tmp_path / "t").write_text("x,y\npêche,1\n", "utf-8")
    assert "as in" not in read_table(tmp_path / "t").attrs["reading"]
    code = "import sys, rosenblatt; rosenblatt.read_table('t'); sys.exit('chardet' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
