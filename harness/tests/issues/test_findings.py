"""Which of a run's behaviours is the report's bug. Each run is given as a table."""

import pytest
from packaging.version import Version

from bugrepro.environments.planning.profiles import load_profiles
from bugrepro.issues.behaviour import Behaviour
from bugrepro.issues.failure_findings import failure_findings
from bugrepro.issues.findings import Grade, Roles, Runs, best_of
from bugrepro.issues.output_findings import output_findings
from bugrepro.issues.quoted import Quoted
from bugrepro.issues.reading import read_report
from bugrepro.issues.sources import Report
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.observed import Observed, PrintedLine
from bugrepro.symptoms.outcome import Ending, Frame, Outcome, Raised, Reach
from bugrepro.symptoms.script import Script
from bugrepro.workflows.reports import vocabulary_of

VOCABULARY = vocabulary_of(load_profiles())
ONE = "```python\nimport toy\nprint(toy.f(3))\n```\n"
TWO = "```python\nimport toy\nprint(toy.g(2))\nprint(toy.f(3))\n```\n"
BOOM = ValueError("the window is larger than the image")
PASTED = f"```\nValueError: {BOOM}\n```"


def outcome_of(did):
    """`did` has what each statement after the import printed or raised."""
    lines, errors = [], []
    for number, each in enumerate(did, 2):
        if isinstance(each, Exception):
            stack = (Frame("bug.py", number, "<module>"), Frame("/site-packages/toy.py", 1, "f"))
            raised = Raised(type(each).__name__, ("Exception",), str(each))
            errors.append(Outcome(Ending.RAISED, exception=raised, stacks=(stack,)))
        else:
            lines += (PrintedLine(text, line=number) for text in each.splitlines())
    return Outcome(
        Ending.RAISED if errors else Ending.FINISHED,
        exception=errors[0].exception if errors else None,
        at_prompt=tuple(errors),
        observed=Observed(tuple(lines)),
        output="\n".join(line.text for line in lines),
        reach=Reach(ran=tuple(range(1, len(did) + 2))),
    )


def best(text, *releases):
    """The report is of the first release."""
    reading = read_report(Report(text), VOCABULARY)
    script, on = reading.scripts[0], {}
    for number, did in enumerate(releases):
        outcome = outcome_of(did if isinstance(did, list) else [did])
        runs = Fingerprint.of([outcome], Script("bug.py", script.text.encode()))
        on[Version(f"1.{number}")] = Quoted(reading, Behaviour(runs, script, ["toy"], ["toy"]))
    runs = Runs(on, Roles(named=(min(on),), likely=(min(on),)))
    finders = (failure_findings, output_findings)
    return best_of(
        [each for release in on for find in finders for each in find(release, runs)], runs
    )


@pytest.mark.parametrize(
    ("says", "reported", "newest", "grade"),
    [
        (PASTED, BOOM, "6", Grade.SURE),
        (PASTED, BOOM, BOOM, Grade.FIRM),
        (f"It stops with “{BOOM}”.", BOOM, BOOM, Grade.FIRM),
        (
            "```\nValueError: in user code:\n\n  the window is larger than the image\n```",
            BOOM,
            "6",
            Grade.SURE,
        ),
        (
            "```\nValueError: no <Box at 0x7f00aa11>\n```",
            ValueError("no <Box at 0x7f99bb22>"),
            "6",
            Grade.SURE,
        ),
        (
            "```\nValueError: ... Gather ... indices[2] = 2 is not in [0, 2)\n```",
            ValueError(
                "Graph execution error:\nat node Gather\nsee below\nindices[3] = 3 is not in [0, 2)"
            ),
            "6",
            Grade.SURE,
        ),
        ("```\nValueError: the image ... larger than the window\n```", BOOM, "6", Grade.HINT),
        ("It fails.", BOOM, "6", Grade.FIRM),
        ("It fails, see the screenshot.", BOOM, BOOM, Grade.UNSURE),
        ("It raises a ValueError.", BOOM, BOOM, Grade.FIRM),
        (PASTED, ValueError("the window is smaller than the image"), "6", Grade.HINT),
        ("The result is wrong.", BOOM, "6", Grade.HINT),
        (
            "It prints (3, 4, 5) but should be (3, 1, 5).",
            "shape: (3, 4, 5)",
            "shape: (3, 1, 5)",
            Grade.SURE,
        ),
        (
            "I get `5`, and expected `6`.",
            "Array([5.], dtype=float32)",
            "Array([6.], dtype=float32)",
            Grade.SURE,
        ),
        ("I get `5.9999999`, and expected `6.0`.", "5.9999999", "6.0", Grade.SURE),
        ("It returns `False`.", "False", "True", Grade.SURE),
        ("I get `5`, and expected `6`.", "5", "7", Grade.CHANGED),
        ("Output:\n```\n5\n```", "5", "5", Grade.STEADY),
        ("It returns nan.", "[1. nan]", "[1. nan]", Grade.STEADY),
        ("Expected:\n```\n6\n```", "5", "6", Grade.FIRM),
        ("It should be `(2, 3)`.", "(3, 2)", "(3, 2)", Grade.STEADY),
        ("It should raise a ValueError.", "5", BOOM, Grade.FIRM),
        ("It should raise a ValueError.", "5", AttributeError("no f"), None),
        ("I get `5`, and expected `6`.", "6", "6", None),
        ("It should not return `5`.", "6", "6", None),
        ("Instead of `6`, `5` is printed.", "6", "6", None),
        ("NumPy gives `6` here.", "6", "6", None),
        ("It is wrong for all of my 6 models.", "6", "6", None),
        ("Expected:\n```\n0.33\n```", "0.3333333", "0.3333333", None),
        ("Output:\n```\n0.30000000000000004\n```", "0.3", "0.3", None),
        ("Output:\n```\n[[2], [4]]\n```", "[2, 4]", "[2, 4]", None),
        ("Output:\n```\n6\n6\n```", "6", "6", None),
        (f"Output:\n```\n6\n```\nand then\n{PASTED}", "6", "6", None),
        ("Is this right?", "5", "6", None),
    ],
)
def test_the_evidence_of_one_statement(says, reported, newest, grade):
    found = best(f"{ONE}\n{says}", reported, newest)
    assert (found and found.grade) == grade


def test_of_a_transcript_the_statement_that_changes_first_is_the_bug():
    text = (
        "```\n>>> import toy\n>>> toy.g(2)\n[1, 2]\n>>> toy.f(3)\n[3, 4]\n>>> toy.h(1)\n[5, 6]\n```"
    )
    found = best(
        text,
        ["[1, 2]", "[3, 4]", "[5, 6]"],
        ["[1, 2]", "[3, 0]", "[5, 6]"],
        ["(1, 2)", "(3, 0)", "(5, 6)"],
    )
    assert (found.position, str(found.ended), found.grade) == (2, "1.1", Grade.CHANGED)


def test_a_control_that_changes_does_not_end_the_bug():
    text = f"# f gives the wrong result\n{TWO}Output:\n```\nengine plain\nresult 12\n```"
    found = best(text, ["engine plain", "result 12"], ["engine fast", "result 12"])
    assert (found.position, found.ended, bool(found.doubt)) == (2, None, True)


@pytest.mark.parametrize(
    ("newest", "grade"), [("got: [1. 2.]", Grade.FIRM), ("got: [1. 3.]", None)]
)
def test_two_values_that_should_agree(newest, grade):
    found = best(f"{TWO}They are inconsistent.", ["[1 2]", "got: [2. 1.]"], ["[1 2]", newest])
    assert (found and found.grade) == grade


def test_one_more_quoted_line_does_not_make_a_long_output_right():
    text = f"{ONE}Output:\n```\nTable:\nday 1 2\n```\nElsewhere it is\n```\nRows:\n```"
    assert best(text, "Table:\nday 1 2", "Rows:\nday 8B 1 2").grade is Grade.CHANGED


def test_a_report_of_two_errors_is_not_settled_by_the_end_of_one():
    other = TypeError("the stride must be an integer")
    found = best(f"{TWO}{PASTED}\n```\nTypeError: {other}\n```", [other, BOOM], [other, "6"])
    assert (found.grade, bool(found.doubt)) == (Grade.SURE, True)


def test_an_error_of_our_own_setup_does_not_hide_the_quoted_output():
    found = best(f"{ONE}It fails: I get `5`.", BOOM, "5")
    assert (str(found.release), found.failure) == ("1.1", None)


def test_an_input_that_is_quoted_does_not_confirm_a_result_that_is_not():
    found = best(f"{TWO}The input prints as `[1, 2, 3]`.", *[["[1, 2, 3]", "[2, 4, 6]"]] * 2)
    assert found.doubt


@pytest.mark.parametrize(
    ("says", "newest"),
    [
        ("For `[1, 2, 3]` I get\n```\n[3, 4, 5]\n```", "[1, 2, 3]"),  # its input
        ("It returns `False`, and should return `None`.", "True"),
        ("I get `[3, 4, 5]`, and with other data the wrong `[0, 0, 0]`.", "[0, 0, 0]"),
    ],
)
def test_a_quote_that_the_report_does_not_expect_shows_no_fix(says, newest):
    reported = "False" if "False" in says else "[3, 4, 5]"
    assert best(f"{ONE}\n{says}", reported, newest).grade is Grade.CHANGED


@pytest.mark.parametrize(
    ("newest", "grade"), [("(None, 4, 3)", Grade.SURE), ("(None, 4, 4)", Grade.CHANGED)]
)
def test_a_shape_with_an_open_batch_size_agrees_with_a_known_one(newest, grade):
    text = f"{TWO}The shapes differ: I get `(None, 3, 4)`."
    assert best(text, ["(3, 4, 3)", "(None, 3, 4)"], ["(3, 4, 3)", newest]).grade is grade


def test_an_output_that_is_wrapped_in_comments_after_bare_code():
    text = "import toy\nprint(toy.f(3))\n# 30*a + 4*b -\n# 6*c\n"
    assert best(text, "30*a + 4*b - 6*c", "10*a + 4*b - 6*c").grade is Grade.CHANGED


@pytest.mark.parametrize(
    ("lead", "grade"),
    [("With no factors it should return an empty list", Grade.SURE), ("I expect:", Grade.UNSURE)],
)
def test_only_a_line_that_announces_the_code_labels_its_error(lead, grade):
    code = f"```\nimport toy\nprint(toy.f(3))\n\nValueError: {BOOM}\n```"
    assert best(f"Fails\n\n{lead}\n{code}", BOOM, "6").grade is grade


def test_the_line_that_is_expected_is_not_the_bug():
    text = (
        f"It incorrectly returns `0.0` for `NaN` input.\n{TWO}"
        "Actual:\n```\nwrong: [0.0, 1.0]\n```\nExpected:\n```\nexpected: [nan, 1.0]\n```"
    )
    assert best(text, ["wrong: [0.0, 1.0]", "expected: [nan, 1.0]"]).position == 1


def test_code_on_a_command_line():
    text = f"```\n$ python3 -c 'import toy; toy.f(\"a\")'\nValueError: {BOOM}\n```"
    reading = read_report(Report(text), VOCABULARY)
    assert reading.scripts[0].text.strip() == 'import toy; toy.f("a")'
    assert [each.name for each in reading.pasted_errors] == ["ValueError"]
