"""Every command and Python snippet in the README and the manual.

A page's `python` and `sh` blocks run in order, in one namespace, in a folder of small stand-in files
(see `stand_ins`). A Python block whose first line is `# NAME.py` is also saved under that name.
What would train, serve, install or download is only checked: each such case is a test named by its text.
"""

import copy
import json
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import authors_mac
import pytest
from conftest import QUESTION, write_clevr, write_mnist

import adaptviz
from adaptviz.cli.arguments import parse
from adaptviz.halting import RULES
from adaptviz.tasks import registry
from adaptviz.tasks.digits.samples import sample_digit

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
PLACEHOLDERS = {"NAME": "clevr-dact", "DIR": "images", "Q.json": "questions.json", "S.json": "scenes.json"}
DOWNLOADS = re.compile(r"hf:|vlm-|blip-|photo-\w+[\"']\)\.ask|from_pretrained")
TRAINED = re.compile(r"runs/checkpoints/")
OTHER_PROGRAMS = {"cd", "cp", "export", "git", "mkdir", "sudo", "wandb"}


def blocks(page):
    """Each Python block, and each command of each shell block, with its line number."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^( *)```(\w*)\n(.*?)^ *```", text, re.M | re.S):
        indent, language, body = block.groups()
        line, body = text.count("\n", 0, block.start(3)) + 1, re.sub(f"(?m)^{indent}", "", body)
        if language in ("python", "py"):
            yield "python", line, body
        elif language in ("sh", "bash", "shell", "console"):
            for command in body.replace("\\\n", " ").splitlines():
                if words := shlex.split(command, comments=True):
                    yield "sh", line, shlex.join(words)


def program(command):
    """Its words, without the variables before them or a redirection after them."""
    words = shlex.split(command)
    while re.match(r"\w+=", words[0]) and len(words) > 1:
        words.pop(0)
    return words[: next((i for i, word in enumerate(words) if word in (">", "|")), None)]


def runs(language, text):
    if DOWNLOADS.search(text):
        return False
    if language == "python":
        return True
    name, command, *_ = [*program(text), ""]
    quick = {"models", "ask", "evaluate", "export", "import-dact", "calibrate", "diagnose"}
    return name == "adaptviz" and command in quick and not TRAINED.search(text)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, picture, model):
    folder = write_clevr(tmp_path_factory.mktemp("docs"))  # questions.json, scenes.json, images/
    authors_mac.write_files(folder)  # dact.model, dic.pkl, features.npy
    write_mnist(folder / "mnist")
    for name in ("scene.png", "photo.jpg"):
        picture.save(folder / name)
    sample_digit("7").save(folder / "seven.jpg")
    questions = json.loads((folder / "questions.json").read_text())["questions"]
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, questions)))
    model.ask(picture, QUESTION).save(folder / "a.trace")
    result = adaptviz.evaluate(model, folder / "questions.json", scenes=folder / "scenes.json")
    result.save(folder / "mine.parquet")
    adaptviz.export(result, folder / "questions.csv")
    return folder


@pytest.fixture
def folder(stand_ins, tmp_path, monkeypatch):
    """A page leaves no file, module or rule behind for the next."""
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "page"))
    monkeypatch.syspath_prepend(Path.cwd())
    rules = copy.copy(RULES)
    yield Path.cwd()
    RULES.clear()
    RULES.update(rules)
    for path in Path.cwd().glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize(
    "name", [name for name in PAGES if any(runs(b[0], b[2]) for b in blocks(PAGES[name]))]
)
def test_a_page_runs(name, folder, run):
    namespace = {"__name__": "__main__"}
    for language, line, text in blocks(PAGES[name]):
        if not runs(language, text):
            continue
        if language == "sh":
            code, _, said = run(*(PLACEHOLDERS.get(word, word) for word in program(text)[1:]))
            assert code == 0, f"{name}:{line}: {text}: {said}"
            continue
        if named := re.match(r"# (\w+\.py)\b", text):
            (folder / named[1]).write_text(text, encoding="utf-8")
        exec(compile("\n" * (line - 1) + text, PAGES[name], "exec"), namespace)


def not_run(language):
    return [
        pytest.param(text, id=f"{name}:{line}" if language == "python" else f"{name}: {text}")
        for name, page in PAGES.items()
        for kind, line, text in blocks(page)
        if kind == language and not runs(kind, text)
    ]


@pytest.mark.parametrize("snippet", not_run("python"))
def test_a_snippet_that_downloads_is_only_compiled(snippet):
    compile(snippet, "snippet", "exec")
    assert set(re.findall(r"(?<!from )(?<!import )\badaptviz\.(\w+)", snippet)) <= set(dir(adaptviz))


def check_arguments(words):
    args = parse(words)
    for name in getattr(args, "recipes", []):
        assert any(name in known for known in registry.recipes()), f"no recipe {name}"
    for name in getattr(args, "studies", []):
        registry.study(name)
    if re.fullmatch(r"[a-z]+-[\w.-]+", str(getattr(args, "model", ""))):
        assert registry.current_name(args.model) in registry.shipped_cards()


@pytest.mark.parametrize("command", not_run("sh"))
def test_a_long_command_is_only_parsed(command):
    match program(command):
        case [_, "start.py", "test", *_]:
            assert (ROOT / "start.py").exists()
        case ["adaptviz", *words] | [_, "start.py", *words] | [_, "-m", "adaptviz", *words]:
            check_arguments(words)
        case ["python" | "python3", script, *words]:
            source = (ROOT / script).read_text(encoding="utf-8")
            assert all(word in source for word in words if word.startswith("--"))
        case ["pip", *_]:
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert all(set(names.split(",")) <= set(extras) for names in re.findall(r"\[(.*?)\]", command))
        case [name, *_]:
            assert name in OTHER_PROGRAMS or (ROOT / name).exists()


@pytest.mark.parametrize("name", PAGES)
def test_links_and_flags_in_the_text_exist(name):
    text = PAGES[name].read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!\w+:)([^)#\s]+)", text):
        assert (PAGES[name].parent / target).exists(), target
    places = ("adaptviz/cli/*.py", "adaptviz/tasks/*/__init__.py", "benchmarks/*.py", "examples/*.py")
    sources = [path for place in places for path in ROOT.glob(place)]
    code = "".join(path.read_text(encoding="utf-8") for path in [*sources, ROOT / "start.py"])
    assert [flag for flag in re.findall(r"`(--[\w-]+)", text) if f'"{flag}"' not in code] == []
