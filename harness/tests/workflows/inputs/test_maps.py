from itertools import product

from bugrepro.workflows.inputs.maps import draw_map


def test_a_threshold_is_shown_and_what_does_not_matter_is_left_out():
    grid = product(range(10), (True, False))
    samples = [({"n": n, "flag": flag}, "bad" if n > 6 else "good") for n, flag in grid]
    assert draw_map(samples) == (("n", "inputs"), ("0 to 6", "14 good"), ("7 to 9", "6 bad"))


def test_two_dimensions():
    grid = product([(), (2,), (3,), (2, 2), (3, 3)], ("a", "b"), range(3))
    samples = [
        ({"shape": shape, "kind": kind}, "bad" if len(shape) == 1 and kind == "a" else "good")
        for shape, kind, _ in grid
    ]
    assert draw_map(samples) == (
        ("rank of shape", "kind: 'a'", "kind: 'b'"),
        ("0", "3 good", "3 good"),
        ("1", "6 bad", "6 good"),
        ("2", "6 good", "6 good"),
    )


def test_values_with_no_order():
    values = [None, float("nan"), 0, float("inf"), "", {}]
    rows = draw_map([({"x": x}, "bad" if x is None else "good") for x in values])
    assert ("None", "1 bad") in rows


def test_one_result_needs_no_map():
    assert draw_map([({"n": n}, "good") for n in range(5)]) == ()
