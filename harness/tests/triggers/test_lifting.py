import ast
import random

import pytest

from bugrepro.triggers.lifting import Lifted
from bugrepro.triggers.literals import Kind
from bugrepro.triggers.moves import Moves, axes_of

HEAD = "import numpy as np\nimport toy\n"


def lifted(text, **how):
    return Lifted((HEAD + text).encode(), "toy", **how)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("toy.f(np.ones((4, 16)), axis=-1, keep=True)", "shape (4, 16); axis -1; flag True"),
        ("x = np.random.rand(2, 3)\ntoy.f(x).sum(1)", "shape 2, 3; axis 1"),
        (
            "toy.f([[1, 2], [3, 4]], toy.float32, 'int8')",
            "data [[1, 2], [3, 4]]; dtype toy.float32; dtype 'int8'",
        ),
        ("toy.f(-np.inf, float('nan'), 0.5)", "float -np.inf; float float('nan'); float 0.5"),
        ("def main(n=3, shape=[2, None]):\n    toy.f(n, shape)", "size 3; shape [2, None]"),
        ("rows, columns = 3, 4\ntoy.f(np.zeros((rows, columns, 2)))", "size 3; size 4; size 2"),
        ("dims = [2, 3]\ntoy.f(np.zeros(dims), np.array([2, 3]))", "axis [2, 3]; data [2, 3]"),
        ("toy.f('/tmp/a', seed=1, rtol=0.1)[0] * 2\nprint(3)", ""),
        ("want = np.ones(7)\nassert toy.f(3) == 6", "size 3"),
    ],
)
def test_what_is_lifted(text, found):
    own = [f"{each.kind.name.lower()} {each.text}" for each in lifted(text).literals]
    assert "; ".join(own) == found


def test_the_code_for_the_expected_value_follows():
    own = lifted("x = np.arange(6).reshape(2, 3)\ngot = toy.f(x, axis=1)\nwant = x.sum(axis=1)\n")
    script = own.script(((4, 5), 0)).decode()
    assert "arange(20).reshape(4, 5)" in script and script.count("axis=0") == 2
    assert own.inputs_in([script.encode(), b"import toy\ntoy.f(1)"]) == [((4, 5), 0)]


@pytest.mark.parametrize(
    ("check", "stale"),
    [
        ("assert toy.f(n) == 6", [0]),
        ("assert toy.f(n) == 2 * n", []),
        ("same = toy.f(n) == 6\nassert same", [0]),
        ("assert abs(toy.f(n) - 6) < 1e-3", [0]),
        ("assert not np.isnan(toy.f(n)).any()", []),
    ],
)
def test_an_expected_value_that_would_go_stale(check, stale):
    own = lifted(f"n = 3\n{check}\n")
    assert own.stale_at(own.check_at(own.source.count(b"\n"))) == stale


SCRIPT = """\
x = toy.array([[1.5, 0.0, 2.0],
               [3.0, 4.0, 5.0]], dtype=toy.float32)  # é
y = toy.reshape(np.random.rand(2, 3, 4), shape=(2, 12))
z = toy.f(x, y,
          axis=[0, -1], keep=True)
if z.shape != (2,):
    raise ValueError(z)
np.testing.assert_allclose(toy.g(z, axis=2), [1, 2])
print(*z)
"""


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: text.replace("\n", "\r\n")])
def test_any_input_gives_a_script_with_the_same_lines_and_valid_axes(saved):
    own = Lifted(b"\xef\xbb\xbf" + saved(HEAD + SCRIPT).encode(), "toy", with_defaults=True)
    moves, choose, given = Moves(own.literals), random.Random(0).choice, own.reported
    starts = [each.lineno for each in ast.parse(own.source).body]
    edits = own.watching((), every_value=True)
    for _ in range(400):
        given = moves.one(given, choose)[1]
        assert [each.lineno for each in ast.parse(own.script(given, edits)).body] == starts
        rank = len(moves.array(given))
        axes = [v for each, v in zip(own.literals, given, strict=True) if each.kind is Kind.AXIS]
        assert all(-rank <= n < rank for value in axes for n in axes_of(value))


def test_a_shape_is_named_after_its_array_and_never_after_a_result():
    script = b"import toy\nx = toy.ones((2, 3)).astype('int8')\ny = toy.f(x, toy.ones((4, 5)))\n"
    lifted = Lifted(script, "toy")
    assert lifted.in_words(((1, 3), "int8", (4, 6))) == (
        "x of shape (1, 3), argument 1 of ones() = (4, 6)"
    )


def test_the_axis_of_the_expected_value_follows_that_of_the_call():
    script = (
        "import numpy, toy\nx = toy.f()\nassert toy.sum(x, axis={0}) == numpy.sum(x, axis={0})\n"
    )
    assert Lifted(script.format(1).encode(), "toy").script((0,)).decode() == script.format(0)
