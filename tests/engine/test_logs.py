from wheelforge.engine.logs import explain


def test_the_first_real_error_is_shown_with_its_details():
    output = [
        "[1/9] Building CXX object error:reporter.cc.o",
        "a.cc:1:1: warning: unused",
        "FAILED: b.o",
        "clang -Werror -c b.cc",
        "b.cc:3:1: error: unknown type",
        "    3 | foo x;",
        "c.cc:9:1: error: later",
    ]
    assert explain("ninja", 1, output).splitlines() == [
        "ninja exited with status 1",
        "  b.cc:3:1: error: unknown type",
        "      3 | foo x;",
    ]


def test_with_no_error_line_the_end_is_shown():
    message = explain("python", -4, [f"line {number}" for number in range(100)])
    assert message.startswith("python was killed by SIGILL")
    assert message.endswith("line 99")
    assert "line 50" not in message


def test_of_bazels_errors_the_cause_is_shown():
    failed = "ERROR: BUILD:1:11: Compiling a.cc failed: (Exit 1): clang failed: error executing command"
    ending = ["ERROR: Build did NOT complete successfully", *["INFO: more"] * 10]
    for cause in ("a.cc:1:1: error: unknown type", "Error in fail: no such option"):
        assert explain("bazel", 1, [failed, cause, *ending]).splitlines()[1:] == [f"  {cause}"]
    assert explain("bazel", 1, [failed, *ending]).splitlines()[1:] == [f"  {failed}"]
