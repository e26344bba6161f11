"""What counts as the same output, on text alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.observed import Observed, PrintedLine, Writer
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.output.learning import learn_output
from bugrepro.symptoms.output.noise import respelt
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import NothingToLearn

SCRIPT = Script("bug.py", b"print(value)\n", versions=frozenset({"2.4.1", "2.5.0"}))


def runs(*texts, writer=Writer.SCRIPT, line=1):
    lines = (tuple(PrintedLine(x, writer, line) for x in text.split("\n") if x) for text in texts)
    return [Outcome(Ending.FINISHED, observed=Observed(each)) for each in lines]


def print_alike(one, other, **more):
    return alike(
        Fingerprint.of(runs(*one, **more), SCRIPT),
        Fingerprint.of(runs(*other, **more), SCRIPT),
        Level.SAME_BEHAVIOUR,
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.5 True", "np.float32(1.5) np.True_"),
        ("DeviceArray([1., 2.], dtype=float32)", "Array([1., 2.], dtype=float32)"),
        ("<a.b.Model object at 0x7f3a2b1c0d90>", "<a.src.Model object at 0x7f0011223344>"),
        ("saved /tmp/tmpab12cd34/m.h5", "saved /tmp/tmpzz99yy88/m.h5"),
        ("0.30000001", "0.29999998"),
        ("2.4.1", "2.5.0"),
        ("took 0.52 s", "took 13.1 s"),
        ("[[1. 2.]\n [3. 4.]]", "[[ 1.  2.] [ 3.  4.]]"),
        ("{'a', 'b'}", "{'b', 'a'}"),
        ("1/1 [==========] - 0s 12ms/step\nok", "1/1 ━━━━━━━━━━ 0s 31ms/step\nok"),
    ],
)
def test_noise_is_no_difference(one, other):
    assert print_alike([one], [other])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("total: 10.0", "total: 38.0"),
        ("[-7.0]", "[7.0]"),
        ("3", "3.0"),
        ("0.0", "-0.0"),
        ("0.5", "nan"),
        ("1000000", "1000001"),
        ("0.123", "0.124"),
        ("np.float32(1.5)", "np.float64(1.5)"),
        ("(2, 3)", "(3, 2)"),
        ("'a b'", "'a  b'"),
        ("a", "a\na"),
        ("/tmp/model.keras", "/tmp/model.keras.h5"),
        ("<class 'one.Tensor'>", "<class 'other.core.Tensor'>"),
        ("2021-03-04", "2021-03-05"),
    ],
)
def test_a_value_is_a_difference(one, other):
    assert not print_alike([one], [other])


def test_what_varies_on_both_sides_is_masked_and_the_rest_of_its_line_is_not():
    assert print_alike(["0.1 shape 3", "0.7 shape 3"], ["0.4 shape 3", "0.9 shape 3"])
    assert not print_alike(["0.1 shape 3", "0.7 shape 3"], ["0.4 shape 4", "0.9 shape 4"])


def test_random_arrays_differ_in_their_shape():
    assert not print_alike(["[[.1 .2] [.3 .4]]", "[[.5 .6] [.7 .8]]"], ["[.1 .9]", "[.3 .7]"])


def test_a_random_number_does_not_stand_for_nan():
    bad, good = runs("f64 [0.1]", "f64 [0.2]"), runs("f32 [0.3]", "f32 [0.4]")
    symptom = learn_output((bad, SCRIPT), (good, SCRIPT))
    verdicts = [symptom.judge(runs(f"f32 [{x}]"), SCRIPT).verdict for x in ("0.9", "nan")]
    assert verdicts == ["passed", "different"]


def test_a_coin_is_no_garbage():
    symptom = learn_output((runs("got 1", "got 0", "got 1"), SCRIPT), None)
    assert symptom.judge(runs(*["got 1"] * 5), SCRIPT).verdict == "reproduced"


def test_a_loops_rounds_are_told_apart():
    script = Script("bug.py", b"for n in f(): print(n)\n")
    symptom = learn_output((runs("1\n9\n3"), script), (runs("1\n2\n3"), script))
    assert symptom.judge(runs("2\n7\n3"), script).verdict == "different"


def test_the_order_of_a_tables_numbers_counts_and_its_wrapping_does_not():
    def table(*rows):
        return ["\n".join(["─" * 40, *rows])]

    whole = table("│ conv │ (None, 8, 3) │ 30 │")
    wrapped = table("│ conv │ (None, 8, │ 30 │", "│ │ 3) │ │")
    assert print_alike(whole, wrapped, writer=Writer.PACKAGE)
    assert not print_alike(whole, table("│ conv │ (None, 3, 8) │ 30 │"), writer=Writer.PACKAGE)


@pytest.mark.parametrize(
    ("code", "is_noise"),
    [
        ("t = time.time(); print(round(time.time() - t))", True),
        ("ts = []; ts.append(perf_counter()); print(np.mean(ts))", True),
        ("r = f(log=str(datetime.now())); print(r)", False),
        ("t = time.time(); print(f(), time.time() - t)", False),
        ("print(stamp.time())", False),
    ],
)
def test_only_what_is_worked_out_from_a_clock_is_a_timing(code, is_noise):
    script = Script("bug.py", code.replace("; ", "\n").encode())
    one, other = (Fingerprint.of(runs(n, line=code.count(";") + 1), script) for n in "56")
    assert alike(one, other, Level.SAME_BEHAVIOUR) is is_noise


def test_a_packages_log_line_is_noise_and_the_scripts_own_is_not():
    assert print_alike(["ERROR: a\nok"], ["ok"], writer=Writer.PACKAGE)
    assert not print_alike(["ERROR: a\nok"], ["ok"])


def test_only_the_lines_that_differ_are_learnt_and_a_third_output_is_different():
    symptom = learn_output((runs("hello\nsum 10"), SCRIPT), (runs("hello\nsum 38"), SCRIPT))
    seen = ["bye\nsum 10", "bye\nsum 38", "hello\nsum 11"]
    verdicts = [symptom.judge(runs(text), SCRIPT).verdict for text in seen]
    assert verdicts == ["reproduced", "passed", "different"]


def test_garbage_is_a_symptom_where_the_good_release_is_steady():
    symptom = learn_output((runs("[8 1]", "[5 3]"), SCRIPT), (runs("[0 0]", "[0 0]"), SCRIPT))
    seen = [("[7 7]", "[2 9]"), ("[0 0]", "[0 0]"), ("[4 4]", "[4 4]")]
    verdicts = [symptom.judge(runs(*texts), SCRIPT).verdict for texts in seen]
    assert verdicts == ["reproduced", "passed", "different"]


def test_nothing_is_learnt_from_noise():
    with pytest.raises(NothingToLearn, match="only in noise"):
        learn_output((runs("2.4.1\nok"), SCRIPT), (runs("2.5.0\nok"), SCRIPT))


def test_declared_text_is_not_found_within_a_number():
    symptom = Prints(prints="total: 10", instead="total: 100")
    verdicts = [symptom.judge(runs(f"the total: {n}"), SCRIPT).verdict for n in (10, 100, 101)]
    assert verdicts == ["reproduced", "passed", "different"]


def test_a_rounding_error_that_is_all_of_the_wrong_output_is_not_zero():
    def verdicts(text, *printed):
        return [Prints(prints=text).judge(runs(each), SCRIPT).verdict for each in printed]

    assert verdicts("-1.1175871e-08", "-1.1175871e-08", "0.0") == ["reproduced", "passed"]
    assert verdicts("0.5 -1.1175871e-08", "0.5 0.0") == ["reproduced"]


TEXTS = st.text("01.e-+[](), 'ab\n<>{}", max_size=30)


@given(TEXTS, TEXTS)
def test_what_is_learnt_tells_the_two_apart(bad, good):
    assert print_alike([bad], [bad]) and print_alike([bad], [good]) == print_alike([good], [bad])
    try:
        symptom = learn_output((runs(bad), SCRIPT), (runs(good), SCRIPT))
    except NothingToLearn:
        return
    assert not print_alike([bad], [good])
    assert [symptom.judge(runs(t), SCRIPT).verdict for t in (bad, good)] == ["reproduced", "passed"]


def test_a_temporary_name_of_letters_alone_is_noise_too():
    script = Script("bug.py", b"")
    letters, mixed = (f"/tmp/repro-a/scratch/tmp/tmp{name}" for name in ("vuddlbax", "zwb8psgx"))
    assert respelt(letters, script) == respelt(mixed, script)
    assert respelt("tmpdirectry", script) == "tmpdirectry"
