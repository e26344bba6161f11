import toy


def test_a_lock_holds_its_pin_until_the_pin_changes(repro, index, make_case):
    index.publish("helper", "1.0")
    index.publish("toy", "1.0", toy.BROKEN, requires=["helper"])
    index.publish("helper", "2.0")
    index.publish("toy", "2.0", toy.WORKING)
    case = make_case()
    lock = case / "locks" / "reported.txt"
    assert repro("lock", case).code == 0
    text = lock.read_text()
    assert "helper==1.0 \\\n    --hash=sha256:" in text and "http" not in text
    assert "kept" in repro("lock", case).out

    ran = repro("run", case)
    assert ran.code == 0 and "no lock" not in ran.err

    make_case(toy.CASE.replace("toy==1.0", "toy==2.0"))
    ran = repro("run", case)
    assert ran.code == 2
    assert all(part in ran.err for part in (str(lock), "stale", f"repro lock {case}"))
    assert repro("lock", case).code == 0
    assert "toy==2.0 \\" in lock.read_text()


def test_a_pin_that_does_not_resolve_gets_no_lock(repro, index, make_case):
    index.publish("toy", "1.0", requires=["absent"])
    ran = repro("lock", case := make_case())
    assert ran.code == 125 and "absent" in ran.out and not (case / "locks").exists()


def test_a_lock_from_a_newer_bugrepro_is_not_overwritten(repro, make_case):
    lock = make_case() / "locks" / "reported.txt"
    lock.parent.mkdir()
    lock.write_text("# format: 2\n")
    for flags in ([], ["--fresh"]):
        ran = repro("lock", "bug", *flags)
        assert ran.code == 2 and "needs a newer bugrepro" in ran.err
    assert lock.read_text() == "# format: 2\n"
