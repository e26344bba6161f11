"""What each command's --help begins with: examples, and the flags that most people need."""

# A command -> its usual flags, and then its examples, without "repro NAME".
INTRODUCTIONS: dict[str, tuple[str, ...]] = {
    "triage": (
        "markdown case quick package bad",
        "issue.md --markdown comment.md",
        "backlog/ --quick",
    ),
    "comment": ("", "triage.json https://github.com/OWNER/NAME/issues/1"),
    "run": (
        "source requires pin tag junit",
        "cases",
        "cases --source .",
        "bug.py --requires toy==1.0",
    ),
    "lock": ("pin", "cases/my-bug"),
    "shell": ("pin requires", "cases/my-bug"),
    "matrix": ("package bad releases latest", "cases/my-bug", "bug.py --package toy --bad 1.0"),
    "bisect": (
        "package bad good watch explain",
        "bug.py --package toy --bad 1.0",
        "bug.py --good old.txt --bad new.txt",
    ),
    "compare": ("package releases", "script.py --package toy --releases '>=1.0'"),
    "reduce": ("output package bad good", "bug.py --package toy --bad 1.0 --output small.py"),
    "shapes": ("package release good", "bug.py --package toy --release 1.0"),
    "verify": (
        "source patch wheel base",
        "cases/my-bug --source .",
        "cases/my-bug --patch fix.patch",
    ),
    "init": ("", "."),
    "new": ("script report requires url", "cases/my-bug --script bug.py --requires toy==1.0"),
    "export": ("pin", "cases/my-bug exported"),
    "report": ("html", "run.json bisect.json --html report.html"),
    "cache": ("keep", "info", "prune --keep 5GB"),
}
