"""Every key that the source names has a string in both languages, and every string is used."""

import ast
import re
from functools import cache, partial
from importlib import import_module
from itertools import product
from pathlib import Path
from string import Formatter

import pytest

import viz_transformer
from viz_transformer.strings import area_strings

PACKAGE = Path(viz_transformer.__file__).parent
AREAS = sorted(path.stem for path in (PACKAGE / "strings").glob("*.toml"))
KEYS = {f"{area}.{name}" for area in AREAS for name in area_strings(area)}
MODULES = {  # their names can look like keys, such as "decoding.result"
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
KEY = re.compile(rf"({'|'.join(AREAS)})\.(?!(py|js|css|json|jsonl|toml|pt|svg)$)\w+")


def fields(text):
    return {field for _, field, _, _ in Formatter().parse(text) if field}


@pytest.mark.parametrize("area", AREAS)
def test_every_string_has_both_languages_with_the_same_values(area):
    for name, texts in area_strings(area).items():
        assert set(texts) == {"en", "zh"}, name
        assert fields(texts["en"]) == fields(texts["zh"]), name


class Usage:
    """How some source code names its strings. A template is an f-string: "masks.title_{}"."""

    def __init__(self):
        self.constants = set()  # and what comprehensions over known values build from templates
        self.templates = set()

    def read_python(self, code, namespace=dict):
        """`namespace` returns the module's globals. It is called only where a loop needs them."""
        for node, loops in with_loops(ast.parse(code), {}):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.constants.add(node.value)
            elif isinstance(node, ast.JoinedStr):
                template = "".join(part.value if is_text(part) else "{}" for part in node.values)
                holes = [part.value for part in node.values if not is_text(part)]
                is_key = KEY.fullmatch(template.replace("{}", "x"))
                choices = [listed_values(hole, loops, namespace) for hole in holes if is_key]
                if is_key and all(choices):
                    self.constants.update(template.format(*values) for values in product(*choices))
                elif re.fullmatch(r"[\w.{}]*[a-z][\w.{}]*", template):
                    self.templates.add(template)

    def read_javascript(self, code):
        self.constants.update(re.findall(r'"(\w+)"', code))
        for name, prefix in re.findall(r"\bwords(?:\.(\w+)\b(?!\()|\[`(\w+)\$\{)", code):
            if name:
                self.constants.add(f"viewer.{name}")
            else:
                self.templates.add(f"viewer.{prefix}{{}}")

    def can_build(self, text):
        """Whether it is a constant, or a template whose holes are filled with such texts."""
        if text in self.constants or text.replace("_", "-") in self.constants:
            return True
        return any(self.fits(template, text) for template in self.templates)

    def fits(self, template, text):
        match = pattern(template).fullmatch(text)
        return bool(match) and all(map(self.can_build, match.groups()))

    def missing(self, keys):
        """Keys that have no string, and templates that no string fits."""
        named = {text for text in self.constants if KEY.fullmatch(text)} - set(MODULES)
        templates = {each for each in self.templates if KEY.fullmatch(each.replace("{}", "x"))}
        unfilled = {each for each in templates if not any(self.fits(each, key) for key in keys)}
        return sorted((named - keys) | unfilled)

    def unused(self, keys):
        return sorted(key for key in keys if not self.can_build(key))


@cache
def pattern(template):
    return re.compile("(.+)".join(map(re.escape, template.split("{}"))))


def is_text(part):
    return isinstance(part, ast.Constant)


def with_loops(node, loops):
    """Each node, and what the variables of the unfiltered comprehensions around it run over."""
    for loop in getattr(node, "generators", []):
        if isinstance(loop.target, ast.Name) and not loop.ifs:
            loops = loops | {loop.target.id: loop.iter}
    yield node, loops
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and is_text(child)):
            yield from with_loops(child, loops)


def listed_values(hole, loops, namespace):
    """What a comprehension's variable runs over, if that is known before the code runs."""
    if not isinstance(hole, ast.Name) or hole.id not in loops:
        return []
    try:
        return list(eval(ast.unparse(loops[hole.id]), dict(namespace())))
    except NameError:  # it depends on a local variable
        return []


def module_globals(module):
    return vars(import_module(f"viz_transformer.{module}"))


@cache
def package_usage():
    usage = Usage()
    for module, path in MODULES.items():
        if module != "models.hf.layouts":  # its "attention.dense" is a torch module, and no key
            usage.read_python(path.read_text("utf-8"), partial(module_globals, module))
    for path in PACKAGE.rglob("*.js"):
        usage.read_javascript(path.read_text("utf-8"))
    return usage


def test_every_key_in_the_source_has_a_string():
    assert package_usage().missing(KEYS) == []


def test_every_string_is_used():
    """Before deleting one that a saved run may hold, see MESSAGE_KEYS in runs/storage.py."""
    assert package_usage().unused(KEYS) == []


def test_the_checks_follow_f_strings():
    usage = Usage()
    usage.read_python(
        'Message("app.typo"), Message(f"app.page_{name}"), Message(f"app.gone_{name}"), "masks"\n'
        '[Message(f"app.theme_{theme}") for theme in ("dark", "blue")]'
    )
    usage.read_javascript("app.words.save, app.words.lost")
    keys = {"app.page_masks", "app.page_old", "app.theme_dark", "app.theme_light", "viewer.save"}
    assert usage.missing(keys) == ["app.gone_{}", "app.theme_blue", "app.typo", "viewer.lost"]
    assert usage.unused(keys) == ["app.page_old", "app.theme_light"]
