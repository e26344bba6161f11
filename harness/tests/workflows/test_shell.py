import subprocess

import toy


def test_the_shell_has_the_environment_and_a_copy_of_the_case(start, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    case = make_case()
    shell = start("shell", case, stdin=subprocess.PIPE)
    _, err = shell.communicate("python repro.py\nrm repro.py\nexit 7\n")
    assert shell.returncode == 7 and "ValueError: cannot double 3" in err
    assert (case / "repro.py").exists()
