import json

import pytest

from viz_transformer.cli import main

TEXT = "他昨天把钥匙忘在办公室了。"


def test_json_equals_the_api(translator, capsys):
    options = ["--beams", "3", "--length-penalty", "0.5", "--prefix", "Yesterday", "--top-k", "3"]
    assert main(["decode", TEXT, "--json", "--device", "cpu", *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    result = translator.decode(TEXT, 3, length_penalty=0.5, prefix="Yesterday", top_k=3)
    outputs = [printed["greedy"], *printed["beams"], printed["sample"]]
    assert [(each["text"], each["ids"], each["score"]) for each in outputs] == [
        (each.text, each.ids, pytest.approx(each.score))
        for each in (result.greedy, *result.beams, result.sample)
    ]
    assert result.greedy.text.startswith("Yesterday")
    assert {tuple(record["ids"]) for record in printed["tree"]} == result.tree.nodes().keys()


def test_the_report_and_the_picture(translator, capsys, tmp_path):
    picture = tmp_path / "树.png"
    options = ["--max-new-tokens", "3", "--reference", "He forgot", "--lang", "zh"]
    assert main(["decode", TEXT, "-o", str(picture), *options]) == 0
    header, *lines = capsys.readouterr().out.splitlines()
    result = translator.decode(TEXT, max_new_tokens=3)
    assert header.split() == ["score", "log_prob", "chrf", "bleu"]
    for line, output in zip(lines, [result.greedy, *result.beams], strict=False):
        assert f'"{output.text}"  达到最大长度' in line
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ([TEXT, "--beams", "11"], "from 1 to 10, not 11"),
        ([TEXT, "-o", "tree.gif"], ".gif"),
        ([TEXT, "-o", "tree.npz", "--model", "no-such-model"], ".npz"),
        ([" "], "empty"),
    ],
)
def test_a_mistake_is_one_line(words, says, capsys):
    assert main(["decode", *words]) == 2
    printed = capsys.readouterr()
    assert says in printed.err and printed.err.count("\n") == 1 and not printed.out


def test_the_tree_is_saved_in_the_formats_of_the_python_api(tmp_path):
    assert main(["decode", TEXT, "--max-new-tokens", "2", "-o", str(tmp_path / "tree.csv")]) == 0
    assert (tmp_path / "tree.csv").read_text("utf-8-sig").startswith("search,step,ids")


def test_an_encoder_only_model_explains_itself(tiny, tmp_path, capsys):
    tiny("classifier").checkpoint.save(tmp_path)
    assert main(["decode", "abc", "--model", str(tmp_path)]) == 2
    assert "does not generate" in capsys.readouterr().err
