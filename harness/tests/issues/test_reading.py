"""What is read from a report before anything runs: its code, its passages and its versions."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugrepro.environments.planning.profiles import load_profiles
from bugrepro.issues.drafting import account_of, draft_of, likeliest_script
from bugrepro.issues.reading import read_report
from bugrepro.issues.sources import report_from
from bugrepro.support.errors import UsageError
from bugrepro.workflows.reports import vocabulary_of

VOCABULARY = vocabulary_of(load_profiles())
CODE = "```python\nimport keras\nprint(keras.f())\n```\n"
HEAD = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n    go()\n'


def read(text, name="report.md"):
    return read_report(report_from(name, text), VOCABULARY)


def code_of(text):
    return "".join(script.text for script in read(text).scripts[:1])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Try:\n\n    import six\n    six.go()\n\nIt fails.", "import six\nsix.go()\n"),
        ("Try this\nimport six\nsix.go()\nand then it fails.", "import six\nsix.go()\n"),
        ("首先import six\n然后运行ok=six.go()", "import six\nok=six.go()\n"),
        (
            "my code: net = build(\ndepth=3,\n)\nnet.save()`",
            "net = build(\ndepth=3,\n)\nnet.save()\n",
        ),
        (">>> for n in [1]:\n...     print(n)\nx = f(1)\n", "for n in [1]:\n    print(n)\n"),
        ("```\n>>import six\n>>>six.go()\ngo(3)\n```", "import six\nsix.go()\n"),
        ("```julia\nIn [1]: import six\nOut[1]: 3\nIn [2]: six.x\n```", "import six\nsix.x\n"),
        (">>> import six\n**>>> six.f()**\n1\n>>> quit()", "import six\nsix.f()\n"),
        ("~~~python\n!pip install six\n%load_ext x\nimport six\n~~~", "import six\n"),
        ("```\nimport six\n" + HEAD + "KeyError: 1\n```", "import six\n"),
        ("```import six\nsix.a()```\nThanks", "import six\nsix.a()\n"),
        ("```\nimport six\n    x = 1\n    six.f(x)\n```", "import six\nx = 1\nsix.f(x)\n"),
        ("```\nimport six\nthis is a stray line\nsix.f()\n```", "import six\nsix.f()\n"),
        ("```\nimport six\nprint six.x, 1\n```", "import six\nprint(six.x, 1)\n"),
        ("```\nimport six\nprint(“a”)\n```", 'import six\nprint("a")\n'),
        ("```\nimport six\n%timeit y = six.f()\n```", "import six\ny = six.f()\n"),
        ("```\nprint('%d'\n      %len([]))\n```", "print('%d'\n      %len([]))\n"),
        ("```\nimport six\nassert six.__version__ == '1'\n```", "import six\n"),
        ("```\ndef test_it():\n    print(1)\n```", "def test_it():\n    print(1)\ntest_it()\n"),
        ("```\nawait go()\n```", "import asyncio\nasyncio.run(go())\n"),
        (
            "```\nx = np.ones(2)\ndisplay(x)\n```",
            "import numpy as np\ndisplay = print\nx = np.ones(2)\ndisplay(x)\n",
        ),
        (
            "```\nprint(f(1))\n```\nwith\n```\ndef f(n):\n    return n\n```",
            "def f(n):\n    return n\nprint(f(1))\n",
        ),
        (
            "```\nos.environ['A'] = 'b'\ny = keras.f()\n```",
            "import os\nos.environ['A'] = 'b'\nimport keras\ny = keras.f()\n",
        ),
        (
            "    $ JAX_ENABLE_X64=1 python a.py\n\n```\nimport jax\n```",
            "import os\nos.environ['JAX_ENABLE_X64'] = '1'\nimport jax\n",
        ),
        (
            f"{CODE}It is in\n```python\ny = self.g(x)\nraise ValueError('no')\n```",
            "import keras\nprint(keras.f())\n",
        ),
        ("```\nimport six\n```\n```\na.py:3: UserWarning: old\n  warn('old')\n```", "import six\n"),
        ("```\nsix==1.15\npython: 3.6\n```\n```cpp\nx = f(1);\n```\nimport of the file fails", ""),
        ('File "a.py", line 1, in f\nx = g(1)\nKeyError: 1', ""),
        ("Calling `six.f(1)` fails, unlike `f()`.", "six.f(1)\n"),
    ],
)
def test_code(text, code):
    assert code_of(text) == code


def test_a_block_with_imports_is_also_tried_by_itself():
    scripts = read("```\nimport six\nsix.a()\n```\nor\n```\nimport six\nsix.b()\n```").scripts
    assert [each.text for each in scripts] == [
        "import six\nsix.a()\nimport six\nsix.b()\n",
        "import six\nsix.b()\n",
    ]


def test_code_that_does_not_parse_is_noted():
    assert read("```python\nimport six\nsix.f(\n```").left_out == (3,)


def test_a_draft_prints_what_a_prompt_showed():
    script = likeliest_script(
        read("```\n>>> import six\n>>> six.f()\n1\n>>> six.g()\n>>> x = 1\n```")
    )
    assert script.text == "import six\nprint(repr(six.f()))\nsix.g()\nx = 1\n"


@pytest.mark.parametrize(
    ("text", "bad", "good"),
    [
        ("Works in 3.1.0, broken in Keras 3.2.0.", "3.2.0", "3.1.0"),
        ("It does not work on keras 3.2.0 but does work on 3.1.0", "3.2.0", "3.1.0"),
        ("After upgrading from 3.1.0 to 3.2.0 I see this.", "3.2.0", "3.1.0"),
        ("With keras 3.1 this printed 10, as it should. With 3.2 it prints 12.", "3.2", "3.1"),
        ("Keras version: 3.2.0\n\nThis does not happen with 3.1.0.", "3.2.0", "3.1.0"),
        ("Keras version: 3.2.0\n\nIt also fails with 3.1.0.", "3.2.0", None),
        ("keras 3.2.0. It works with jax 0.4.30 and Python 3.11.2.", "3.2.0", None),
        ("3.1.0 版本正常，升级到 3.2.0 后报错", "3.2.0", "3.1.0"),
        ("Tested on keras 3.2.0 (bad), 3.1.0 (good).", "3.2.0", "3.1.0"),
        ("### Keras version\n\nv3.2.0-rc2-9-gabcdef1 3.2.0", "3.2.0", None),
        ("- **Keras version (see below)**: 3.2\n\nkeras==3.2.1", "3.2.1", None),
        ("Windows 10.0.14393, IPython 5.1.0\n\nPython: 3.12 Keras: 3.2.0 TF 2.20", "3.2.0", None),
        ("I am on keras ~~3.1.0~~ 3.2.0.", "3.2.0", None),
        ("Keras version (e.g. 2.2.0):\n<!-- Keras version: 2.0.0\n-->", None, None),
        ("ImportError: this needs Keras 2.9.0", None, None),
        ("I expect `[7.0, 2.5]`.", None, None),
    ],
)
def test_where_to_look_first(text, bad, good):
    releases = read(f"{text}\n\n{CODE}").releases
    assert (next(iter(releases.bad), None), next(iter(releases.good), None)) == (bad, good)


@pytest.mark.parametrize(
    ("text", "python", "others"),
    [
        ("- **Python version**: 3.8.2 [GCC 7.3.0]", "3.8", {}),
        (
            "所用的Python版本：python3.7.4\n所用的Tensorflow版本： 1.14.0",
            "3.7",
            {"tensorflow": "1.14.0"},
        ),
        ('File "/usr/lib/python3.10/site-packages/keras/a.py", line 1', "3.10", {}),
        ("```\nAbsl_Py==0.9.0\nh5py      3.1.0\n```", None, {"absl-py": "0.9.0", "h5py": "3.1.0"}),
        ("The tensor 2.5 is off by 0.5", None, {}),
    ],
)
def test_what_else_the_reporter_had(text, python, others):
    reading = read(f"{text}\n\n{CODE}")
    assert (reading.python, reading.versions) == (python, others)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("It returns `1` instead of `2`.", {"1": "actual", "2": "expected"}),
        ("It should be 2, not 1.", {"1": "wrong", "2": "expected"}),
        ("It prints (3, 4) but should be (3, 1)", {"(3, 4)": "actual", "(3, 1)": "expected"}),
        ("Expected:\n```\n2\n```\nActual:\n```\n1\n```", {"1": "actual", "2": "expected"}),
        ("The output is not as expected:\n```\n1\n```", {"1": "wrong"}),
        ("期望输出：\n2\n\n实际输出：\n1", {"1": "actual", "2": "expected"}),
        ("```shell\nThe slope at this point should be `2`, of course.\n```", {"2": "expected"}),
        ("NumPy gives `6`.", {"6": "expected"}),
        ("The result is wrong for all but these 3 inputs", {"3": None}),
        ("```python\nprint(keras.g())  # got 5, expected 6\n```", {"5": "actual", "6": "expected"}),
    ],
)
def test_what_a_passage_is_called(text, labels):
    found = {quote.text: quote.label for quote in read(f"{CODE}\n{text}").quotes[::-1]}
    assert {text: found[text] for text in labels} == labels


def test_what_an_error_says_should_be_is_not_what_the_report_expects():
    text = "```\nValueError: bad rank.\nThe rank of this input should be `2`, of course.\n```"
    assert "2" not in [quote.text for quote in read(f"{CODE}\n{text}").quotes]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (HEAD + "AssertionError\n\nAny ideas?", ("AssertionError", None)),
        (HEAD + "lib.core.RuleNotMet: no input", ("RuleNotMet", "no input")),
        (HEAD + "\x1b[31mValueError\x1b[0m: red", ("ValueError", "red")),
        (HEAD + "OSError: cannot open the file /home/me/a.h5", ("OSError", "cannot open the file")),
        (HEAD + "KeyError: 1\n\nI also saw ValueError: other", ("KeyError", "1")),
        ("> " + HEAD.replace("\n", "\n> ") + "KeyError: 3", ("KeyError", "3")),
        ("It says `TypeError: not callable` and stops.", ("TypeError", "not callable")),
        ("It should raise:\n```\nValueError: no such axis\n```", None),
        ("try:\n    f()\nexcept KeyError: pass\n", None),
    ],
)
def test_the_error_of_a_draft(text, error):
    symptoms = draft_of(read(text)).symptoms
    found = [(each.raises, each.contains) for each in symptoms if each.main_key == "raises"]
    assert found == ([error] if error else [])


@pytest.mark.parametrize(
    ("text", "backend"),
    [
        ("# Dense fails on JAX\n\nThe numpy backend is fine.", "jax"),
        ("# ops.numpy.sum is wrong", None),
        (
            "# Wrong\n\nIt works with the tensorflow backend, but not with the PyTorch backend.",
            "torch",
        ),
    ],
)
def test_the_backend(text, backend):
    assert next(iter(read(f"{text}\n\n{CODE}").variables), {}).get("KERAS_BACKEND") == backend


@pytest.mark.parametrize("code", ["from tensorflow import keras", "import tensorflow.keras as k"])
def test_a_report_on_keras_is_about_keras_however_it_is_imported(code):
    body = f"```python\n{code}\nprint(1)\n```"
    issue = {"title": "Fails", "body": body, "url": "https://github.com/keras-team/keras/issues/1"}
    assert read(json.dumps(issue), "issue.json").package == "keras"
    assert read(f"# Keras fails\n\nkeras 3.2.0\n{body}").package == "keras"
    assert read(f"# It fails\n\ntensorflow 2.16.1\n{body}").package == "tensorflow"


def test_only_names_and_versions_are_installed():
    reading = read(
        "!pip install -q 'A == 1.0' --index-url=http://a.test ./b git+http://c.test/d -r e.txt"
    )
    assert reading.installs == ("a==1.0",) and len(reading.refused) == 4
    assert read("pip install six and then it failed").installs == ("six",)


@pytest.mark.parametrize("text", ["{", "[1]", '{"body": 1}', '{"cells": [1]}', '{"title": "a"}'])
def test_damaged_json_is_named(text):
    with pytest.raises(UsageError, match=r"issue\.json"):
        read(text, "issue.json")


@pytest.mark.parametrize("moment", ["2024-03-05T02:00:00Z", "2024-03-04T19:00:00-07:00"])
def test_the_date_of_an_issue_is_the_same_in_any_time_zone(moment):
    issue = json.dumps({"title": "Fails", "body": CODE, "createdAt": moment})
    assert str(report_from("issue.json", issue).date) == "2024-03-05"


def test_another_issue_or_a_byline_is_not_the_heading():
    reading = read("Filed by: someone\n\nLike https://tracker.example/a/b/issues/3 but worse.")
    assert (reading.title, reading.url) == (None, None)


PARTS = [
    *("```", "```python", ">>> ", "In [1]: ", "Out[1]: ", "... ", "\n", "\n", "\n\n", "    ", "# "),
    *(
        "import keras",
        "x = f(",
        ")",
        "keras 3.1",
        "1.0",
        "works in ",
        "Expected:",
        "`",
        "!pip install ",
    ),
    *(
        "def f():",
        "print(1)",
        "x",
        ",",
        "ValueError: no",
        'File "a", line 1',
        "Traceback",
        "'''",
        "期望",
    ),
]
REPORTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=40).map("".join)


@given(REPORTS)
def test_any_text_is_read_and_alike_in_each_form(text):
    text = f"a\n{text}".replace("\r", "")
    reading = read(text)
    list(account_of(reading))
    compile(draft_of(reading).script.text, "", "exec", flags=0x2000)  # it may await
    assert read(text.replace("\n", "\r\n")) == reading
    assert read(json.dumps({"body": text}), "issue.json") == reading


def test_a_report_past_the_limit_is_refused():
    with pytest.raises(UsageError, match=r"report.md: its text has more than 1,000,000"):
        read("a log line\n" * 100_000)


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        " ",
        "a.",
        "1.",
        "(",
        "(\n",
        "'",
        "/a",
        "<!--",
        "`",
        "a==1.0 ",
        'File "',
        "> ",
        "if a:\n",
        "x = 1\n",
    ],
)
def test_a_long_repetitive_text_is_read(unit):
    # At this length, quadratic work would not end.
    text = unit * (200_000 // len(unit))
    assert read(f"{HEAD}KeyError: 1\n\nx{text}x").pasted_errors[0].name == "KeyError"
